#!/bin/sh
# The benchmark's agent. It waits for $1 seconds, and then does the least that passes its stage.
set -eu

field() { sed "s/.*\"$1\":\"\{0,1\}\([^\",]*\).*/\1/" "$PIPELINE_CONTEXT"; }
sections() { printf '## %s\n\nDone.\n\n' "$@"; }

cat >/dev/null
sleep "$1"
folder=$(dirname "$(field verdict_file)")
case $PIPELINE_STAGE in
create-prp) sections Summary Changes Validation Tasks >"$folder/prp.md" ;;
implement) echo Done. >"$PIPELINE_CAMPAIGN.txt" ;;
review)
    sections 'What changed' Assumptions 'Needs attention' >"$folder/review.md"
    echo "{\"visit\": $(field visit), \"verdict\": \"approved\", \"findings\": []}" >"$folder/verdict.json"
    ;;
esac
