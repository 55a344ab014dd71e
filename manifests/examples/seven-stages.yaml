# A board of seven stages: Inbox, Prepare, Doing, Review, Deliver, Verify, Close.
# Policy must register the verifiers `test` and `smoke`, and the hooks `release-window` and `announce`.
entry_stage: create-prp

stages:
  - name: create-prp # the inbox: every campaign enters here
  - name: prepare
    artifact: plan.md
    gates:
      - sections: [Summary, Changes, Validation, Tasks]
      - approval
  - name: doing
    fresh_session: true
    worktree: true
    gates:
      - evidence: test
  - name: review
    fresh_session: true
    artifact: review.md
    gates:
      - sections: [Needs your eyes, Assumptions, What changed, Files touched, Branch]
      - verdict
    rework: { to: doing, max_rounds: 2 }
  - name: deliver
    fresh_session: true
    gates:
      - delivered
      - hook: release-window
  - name: verify
    gates:
      - evidence: smoke
  - name: close
    after: [announce]

walks:
  research: [create-prp, doing, review, deliver, close]
  agent: [create-prp, doing, verify, close]
