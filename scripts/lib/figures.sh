# shellcheck shell=bash
# Arithmetic for benchmarks.

rounds=3

# field NAME reads a number from the JSON on stdin.
field() { grep -oE "\"$1\": [0-9.]+" | head -n 1 | cut -d ' ' -f 2; }

median() { sort -g | sed -n "$(((rounds + 1) / 2))p"; }

calculate() { awk "BEGIN { printf \"%.3f\\n\", $1 }"; }
