# Three workers for a project that shares its campaigns. Copy this to .github/workflows/, and set:
#
#   variables  PIPELINE_SOURCE (the git address of pipeline-transition), BEADS_HOST, BEADS_PORT, BEADS_USER
#   secrets    ANTHROPIC_API_KEY, BEADS_PASSWORD
name: Workers

on:
  workflow_dispatch:
  schedule:
    - cron: "23 * * * *"

permissions:
  contents: write

jobs:
  worker:
    strategy:
      fail-fast: false
      matrix:
        worker: [1, 2, 3]
    runs-on: ubuntu-latest
    # A job that is killed before `run` has shared its work keeps its claim until that runs out.
    timeout-minutes: 330
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # It would be in a file that the agent can read.
          persist-credentials: false

      # Add what your tests need. Pin each version to your team's.
      - name: Install
        if: runner.environment == 'github-hosted'
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.PIPELINE_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap socat
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          cargo install --locked --git "$SOURCE" pipeline-transition
          npm install --global @anthropic-ai/claude-code @beads/bd

      # A clone has no policy. Put your own base, delivery, tests and limits here.
      - name: Set policy
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          # shellcheck disable=SC2016 # Git's own shell reads the token, so no file holds it.
          git config credential.helper '!f() { printf "username=x-access-token\npassword=%s\n" "$GH_TOKEN"; }; f'
          git config pipeline-transition.base main
          git config pipeline-transition.delivery push
          git config pipeline-transition.verifier.test 'make test'
          git config pipeline-transition.jobs 1
          git config pipeline-transition.share true
          git config pipeline-transition.scripted-person true
          git config pipeline-transition.agent-secrets ANTHROPIC_API_KEY

      - name: Work
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # What this token pushes starts no other workflow. An app's token would.
          GH_TOKEN: ${{ github.token }}
          BEADS_DOLT_SERVER_HOST: ${{ vars.BEADS_HOST }}
          BEADS_DOLT_SERVER_PORT: ${{ vars.BEADS_PORT }}
          BEADS_DOLT_SERVER_USER: ${{ vars.BEADS_USER }}
          BEADS_DOLT_PASSWORD: ${{ secrets.BEADS_PASSWORD }}
        # With `exec`, a cancellation's signal reaches `run`.
        run: exec pipeline-transition run --all --everyone --allow-publish
