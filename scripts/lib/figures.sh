# shellcheck shell=bash
# Arithmetic for benchmarks.

rounds=${ROUNDS:-3}

# field NAME reads a number from the JSON on stdin.
field() { grep -oE "\"$1\": [0-9.]+" | head -n 1 | cut -d ' ' -f 2; }

median() { sort -g | sed -n "$(((rounds + 1) / 2))p"; }

calculate() { awk "BEGIN { printf \"%.3f\\n\", $1 }"; }

# note NAME VALUE keeps one round's figure in `scratch`, and `middle NAME` gives the rounds' median.
note() { echo "$2" >>"${scratch:?}/figure-$1"; }
middle() { median <"$scratch/figure-$1"; }
all_rounds() { paste -s -d ' ' "$scratch/figure-$1"; }

# A whole number with commas, in any locale.
commas() { awk "BEGIN { printf \"%.0f\\n\", $1 }" | sed -E ':a; s/([0-9])([0-9]{3})($|,)/\1,\2\3/; ta'; }

# micros NUMBER writes so many microseconds in a unit that suits them.
micros() {
  awk -v t="$1" 'BEGIN {
    if (t >= 1e6) printf "%.2f s\n", t / 1e6
    else if (t >= 999.5) printf "%.3g ms\n", t / 1e3
    else printf "%.3g us\n", t
  }'
}

# markdown_row CELL...
markdown_row() {
  printf '| %s ' "$@"
  echo '|'
}

# markdown_head TITLE...
markdown_head() {
  markdown_row "$@"
  printf '|---%.0s' "$@"
  echo '|'
}
