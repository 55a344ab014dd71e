#!/bin/sh
# The agent of `make demo-run`. It is a script, and no model is asked anything.
set -eu
prompt=$(cat)
field() { sed "s/.*\"$1\":\"\{0,1\}\([^\",]*\).*/\1/" "$PIPELINE_CONTEXT"; }
folder=$(dirname "$(field verdict_file)")
feature=$(basename "$(field brief)" .md)

say() {
    echo "(scripted) $1"
    sleep 1
}
heard() {
    case $prompt in *"$1"*) return 0 ;; *) return 1 ;; esac
}
verdict() {
    printf '## What changed\n%s, at visit %s.\n## Assumptions\nNone.\n## Needs attention\nNone.\n' \
        "$feature" "$(field visit)" >"$folder/review.md"
    echo "{\"visit\":$(field visit),\"verdict\":\"$1\",\"findings\":[$2]}" >"$folder/verdict.json"
}

case $PIPELINE_STAGE in
create-prp)
    say "reading the brief"
    say "writing the plan"
    printf '## Summary\nAdd %s.\n## Changes\nOne file.\n## Validation\nThe tests.\n## Tasks\n- [ ] Add it\n' \
        "$feature" >"$folder/prp.md"
    ;;
implement)
    say "reading the plan"
    say "editing $feature.txt"
    if [ "$feature" = export ] && ! heard "was refused"; then
        echo "TODO" >"$feature.txt"
    elif heard "Findings of the last review"; then
        echo "It handles an empty query." >>"$feature.txt"
    else
        echo "It works." >"$feature.txt"
    fi
    ticked=$(sed 's/\[ \]/[x]/' "$folder/prp.md")
    echo "$ticked" >"$folder/prp.md"
    ;;
review)
    say "reading the diff"
    say "trying to break it"
    if [ "$feature" = alerts ] && ! grep -q empty alerts.txt; then
        verdict changes_requested \
            '{"severity":"high","claim":"An empty query alerts on all","evidence":"Tried it","reproduced":true}'
    else
        verdict approved ""
    fi
    ;;
esac
