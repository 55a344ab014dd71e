# The stages that a campaign walks, and the gates between them.
# This file may name a verifier or a hook. Their commands live in git config.
entry_stage: create-prp

brief:
  blocks: [Problem, Decisions, Scope, Open Questions]
  projects: [] # folders or globs whose build/ holds briefs; "." is the root

stages:
  - name: create-prp
    artifact: prp.md # in working/campaigns/<campaign id>/
    gates:
      - sections: [Summary, Changes, Validation, Tasks]
      - approval
  - name: research
    optional: true # only in the walks that name it
    artifact: research.md
    gates:
      - sections: [Answer, Evidence, Open questions]
      - approval
  - name: implement
    fresh_session: true
    worktree: true
    gates:
      - children_closed
      - evidence: test
  - name: review
    fresh_session: true
    artifact: review.md
    gates:
      - sections: [What changed, Assumptions, Needs attention]
      - verdict
    rework: { to: implement, max_rounds: 3 }
  - name: deliver
    gates: [delivered]

walks: # for `handoff --walk`; without it, every stage that is not optional
  quick: [create-prp, implement, deliver]
  research: [create-prp, research]
