# shellcheck shell=bash
# Runs contenders in turn and tabulates them. Needs base.sh, figures.sh and servers.sh.
#
# A contender is a command line that sets `rate` and `p99` (in microseconds), such as
# "drive baton --fabric tcp". It also takes the flags in the array `load`, on `keys` keys with values
# of `value_size` bytes, all of which the contenders of a row share.

: "${root:?}" "${rounds:?}"

declare -A loaded=() warmed=()
rows=0

# in_ms SECONDS, which may have a fraction.
in_ms() { awk "BEGIN { printf \"%.0fms\\n\", 1000 * ($1) }"; }

# loadgen SERVER FLAG... leaves its result in $scratch/result.
loadgen() {
  local url=${server_url[$1]:?} aim=--nodes
  : "${scratch:?}"
  [[ $url != *://* ]] || aim=--target
  exec "$root/scripts/baton-loadgen" run $aim "$url" --keys "${keys:?}" --value-size "${value_size:?}" \
    --timeout 60s --json "$scratch/result" "${@:2}" >"$scratch/table" 2>"$scratch/progress"
}

# check_load SERVER STATUS
check_load() {
  (($2 == 0)) ||
    die "the run on $1 failed: $(grep '^errors' "$scratch/table" || tail -n 1 "$scratch/progress")"
  (($(field misses <"$scratch/result") == 0)) || die "GETs on $1 found keys missing"
}

# run_load SERVER FLAG...
run_load() {
  local status=0
  (loadgen "$@") || status=$?
  check_load "$1" $status
}

# hold_links SERVER FABRIC COUNT TIME returns once that many links are open, with one GET a second
# among them. Their process is load_pid.
hold_links() {
  rm -f "$scratch/progress"
  loadgen "$1" --fabric "$2" --skip-load --workload c --clients "$3" --rate 1 --arrivals even \
    --warmup "$(in_ms "${warmup:?}")" --duration "$4" &
  load_pid=$!
  until grep -qs measuring "$scratch/progress" || ! kill -0 "$load_pid" 2>/dev/null; do sleep 0.1; done
}

require_held_links() {
  kill -0 "$load_pid" 2>/dev/null || die "the links did not last: $(tail -n 1 "$scratch/progress")"
}

# fill SERVER writes the keys, unless it has them. It does so on tcp, since a client on shm makes a
# node keep its region filled until 30 s after it has gone, which the peers' clients never would.
fill() {
  local contents="${server_pid[$1]:?} $keys $value_size"
  [[ ${loaded[$1]:-} != "$contents" ]] || return 0
  say "loading $(commas "$keys") keys into $1"
  run_load "$1" --fabric tcp --workload c --warmup 0s --duration 1ms
  loaded[$1]=$contents
}

# warm SERVER FABRIC gives a node's JVM one run that is thrown away.
warm() {
  [[ -z ${warmed[${server_pid[$1]} $2]:-} ]] || return 0
  say "warming $1 on $2"
  run_load "$1" --fabric "$2" --skip-load --workload a --clients 50 --depth 8 --warmup 0s \
    --duration "$(in_ms "${warmup:?} + ${duration:?}")"
  warmed[${server_pid[$1]} $2]=1
}

# drive SERVER FABRIC FLAG... is the usual contender.
drive() {
  fill "$1"
  [[ ${server_url[$1]} == *://* ]] || warm "$1" "$2"
  await_quiet
  run_load "$1" --fabric "$2" --skip-load --warmup "$(in_ms "$warmup")" \
    --duration "$(in_ms "$duration")" "${load[@]:?}" "${@:3}"
  rate=$(field opsPerSecond <"$scratch/result")
  p99=$(field p99 <"$scratch/result")
  (($(field ops <"$scratch/result") > 0)) || die "nothing ended in time on $1: raise DURATION"
}

# contest_head NAME... starts a table, in which the first is compared with each of the others.
contest_head() {
  local name titles=(Load "$1, ops/s" p99)
  for name in "${@:2}"; do
    titles+=("$name, ops/s" p99 "Rate against $name (rounds)" "p99 against it")
  done
  markdown_head "${titles[@]}"
}

# contest LABEL CONTENDER... prints a row. Ratios are taken within a round, whose runs are closest
# in time, and every other round is in reverse, so that none always has the same predecessor.
contest() {
  local label=$1 contenders=("${@:2}") row=row$((++rows)) round turn i words rates p99s cells
  for ((round = 1; round <= rounds; round++)); do
    for turn in "${!contenders[@]}"; do
      i=$((round % 2 ? turn : ${#contenders[@]} - 1 - turn))
      read -r -a words <<<"${contenders[i]}"
      "${words[@]}"
      rates[i]=$rate p99s[i]=$p99
      say "$label, round $round, ${contenders[i]}: $(commas "$rate") ops/s, p99 $(micros "$p99")"
    done
    for i in "${!contenders[@]}"; do
      note "$row-$i-rate" "${rates[i]}"
      note "$row-$i-p99" "${p99s[i]}"
      note "$row-$i-ratio" "$(ratio "${rates[0]}" "${rates[i]}")"
      note "$row-$i-p99-ratio" "$(ratio "${p99s[0]}" "${p99s[i]}")"
    done
  done
  cells=("$label")
  for i in "${!contenders[@]}"; do
    cells+=("$(commas "$(middle "$row-$i-rate")")" "$(micros "$(middle "$row-$i-p99")")")
    ((i == 0)) || cells+=("$(middle "$row-$i-ratio")x ($(all_rounds "$row-$i-ratio"))"
      "$(middle "$row-$i-p99-ratio")x")
  done
  markdown_row "${cells[@]}"
}

ratio() { awk "BEGIN { r = $1 / $2; printf r < 0.1 ? \"%.3f\\n\" : r < 10 ? \"%.2f\\n\" : \"%.1f\\n\", r }"; }

# gets_and_puts SUFFIX FLAGS CONTENDER... prints a row for each, with the flags as their load.
gets_and_puts() {
  local operation load
  for operation in GET:c PUT:write; do
    read -r -a load <<<"--workload ${operation#*:} $2"
    contest "${operation%:*}$1" "${@:3}"
  done
}
