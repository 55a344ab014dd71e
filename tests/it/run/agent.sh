#!/bin/sh
# A scripted agent. It notes each start in $NOTES, and then runs the first of $NOTES/STAGE-N (for
# the campaign's Nth start at that stage) and $NOTES/STAGE, or else does the stage's work.
set -eu

field() { sed "s/.*\"$1\":\"\{0,1\}\([^\",]*\).*/\1/" "$context"; }
context=${PIPELINE_CONTEXT:-$NOTES/../repo/.git/pipeline-transition/runs/$PIPELINE_CAMPAIGN/context.json}
folder=$(dirname "$(field verdict_file)")

plan() { printf '## Summary\nS %s.\n## Changes\nC.\n## Validation\nV.\n## Tasks\n- [ ] Do it\n' "$n" >"$folder/prp.md"; }
build() { echo "work $n" >>"$PIPELINE_CAMPAIGN.txt"; }
ask() { echo "$1" >"$folder/question.md"; }
review() {
    printf '## What changed\nRound %s.\n## Assumptions\nNone.\n## Needs attention\nNone.\n' "$n" >"$folder/review.md"
    finding='{"severity":"high","claim":"It forgets","evidence":"Reload the page","reproduced":true}'
    [ "$1" = approved ] && finding=
    echo "{\"visit\":$(field visit),\"verdict\":\"$1\",\"findings\":[$finding]}" >"$folder/verdict.json"
}
work() {
    case $PIPELINE_STAGE in
    create-prp) plan ;;
    implement) build ;;
    review) review approved ;;
    deliver) printf 'Keep searches\n\nThey survive a reload.\n' >"$folder/request.md" ;;
    esac
}
# Leaves a child in a session of its own, says so, and never ends.
hang() {
    setsid sleep 600 &
    echo "$$ $!" >"$NOTES/pids.tmp"
    mv "$NOTES/pids.tmp" "$NOTES/pids"
    sleep 600
}
await() { until [ -e "$NOTES/$1" ]; do sleep 0.02; done; }

echo "$PIPELINE_CAMPAIGN $PIPELINE_STAGE $PIPELINE_SESSION ${PIPELINE_MODEL-}:${PIPELINE_EFFORT-}" >>"$NOTES/starts"
n=$(grep -c "^$PIPELINE_CAMPAIGN $PIPELINE_STAGE " "$NOTES/starts")
cat >"$NOTES/prompt-$PIPELINE_CAMPAIGN-$PIPELINE_STAGE-$n"
for script in "$NOTES/$PIPELINE_STAGE-$n" "$NOTES/$PIPELINE_STAGE"; do
    if [ -e "$script" ]; then
        # shellcheck disable=SC1090 # Each test writes its own.
        . "$script"
        exit
    fi
done
work
