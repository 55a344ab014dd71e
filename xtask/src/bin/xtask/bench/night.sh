#!/bin/sh
# The bad night's agent. $1 is a folder in which `roles` gives each campaign its part.
set -eu

field() { sed "s/.*\"$1\":\"\{0,1\}\([^\",]*\).*/\1/" "$PIPELINE_CONTEXT"; }
sections() { printf "## %s\n\nAttempt $n.\n\n" "$@"; }
verdict() { echo "{\"visit\": $(field visit), \"verdict\": \"$1\", \"findings\": [$2]}"; }

prompt=$(cat)
if [ -e "$1/outage" ]; then
    echo 'stream disconnected before completion' >&2
    exit 1
fi
role=$(sed -n "s/^$PIPELINE_CAMPAIGN //p" "$1/roles")
echo >>"$1/$PIPELINE_CAMPAIGN-$PIPELINE_STAGE"
n=$(grep -c '' "$1/$PIPELINE_CAMPAIGN-$PIPELINE_STAGE")

case $PIPELINE_STAGE-$role-$n in
create-prp-*) sections Summary Changes Validation Tasks >"$PIPELINE_FOLDER/prp.md" ;;
implement-*-1)
    echo "$role" >"$PIPELINE_CAMPAIGN.txt"
    [ "$role" != changelog ] || echo "$PIPELINE_CAMPAIGN" >>CHANGES
    ;;
implement-changelog-*)
    resolved=$(grep -v '^[<=>]' CHANGES)
    echo "$resolved" >CHANGES
    ;;
implement-disputed-*) echo 'The finding is mistaken.' >"$PIPELINE_FOLDER/reply.md" ;;
review-*)
    sections 'What changed' Assumptions 'Needs attention' >"$PIPELINE_FOLDER/review.md"
    case $role-$n-$prompt in
    sloppy-1-*) printf 'Here it is:\n{"visit": %s, "Verdict": "APPROVED", "summary": "Fine",}\n' "$(field visit)" ;;
    disputed-*'The finding is mistaken.'*) verdict approved '' ;;
    disputed-*) verdict changes_requested '{"severity": "high", "claim": "It is wrong", "evidence": "A hunch"}' ;;
    *) verdict approved '' ;;
    esac >"$PIPELINE_FOLDER/verdict.json"
    ;;
esac
