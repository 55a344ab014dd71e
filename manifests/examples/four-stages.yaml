# Four stages: plan, implement, review, verify.
# Policy must register the verifier `test`.
entry_stage: create-prp

stages:
  - name: create-prp # the plan
    artifact: plan.md
    gates: [approval]
  - name: implement
    worktree: true
  - name: review
    fresh_session: true
    gates: [verdict]
    rework: { to: implement, max_rounds: 2 }
  - name: verify
    gates:
      - evidence: test

delivery:
  title_pattern: '^(feat|fix|docs)(\(.+\))?: '
  summary_max_chars: 400
