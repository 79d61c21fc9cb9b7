# shellcheck shell=bash
# Measures Baton beside perftest, inside the guest, and writes Markdown. Part of scripts/benchmark.
# Needs base.sh, figures.sh and nodes.sh.

: "${root:?}" "${rounds:?}"

kernel_sends() { rdma statistic show | grep -oE 'rdma_sends [0-9]+' | awk '{ n += $2 } END { print n }'; }

# perftest TOOL SCALE FLAG... prints the fifth column of the result for 64 B, times the scale. That is
# millions of messages a second for a _bw tool, and the median in microseconds for a _lat tool.
perftest() {
  local server figure flags=(--rdma_cm --size=64 --CPU-freq "${@:3}")
  "$1" "${flags[@]}" --ib-dev=rxe0 >/dev/null 2>&1 &
  server=$!
  sleep 2
  figure=$("$1" "${flags[@]}" 192.0.2.1 2>"${scratch:?}/progress" |
    awk -v scale="$2" '$1 == 64 && $5 > 0 { printf "%.2f\n", $5 * scale }') || true
  kill $server 2>/dev/null || true
  wait $server || true
  [[ -n $figure ]] || die "$1 gave no result: $(tail -n 1 "$scratch/progress")"
  echo "$figure"
}

# On Soft-RoCE a tool sometimes ends with no result.
perftest_retried() { (perftest "$@") || (perftest "$@") || perftest "$@"; }

# rdma_run WORKLOAD DEPTH FLAG... leaves its result in $scratch/result.
rdma_run() {
  "$root/scripts/baton-loadgen" run --nodes "${address:?}" --fabric rdma --workload "$1" --depth "$2" \
    --value-size 64 --timeout 60s "${@:3}" --json "$scratch/result" >"$scratch/table" 2>"$scratch/progress" ||
    die "the run failed: $(grep -E '^(errors|verify)' "$scratch/table" || tail -n 1 "$scratch/progress")"
}

# note_pair NAME FIELD PEER keeps a field of the latest result, the peer's figure, and their ratio.
note_pair() {
  local own
  own=$(field "$2" <"$scratch/result")
  note "$1-own" "$own"
  note "$1-peer" "$3"
  note "$1" "$(calculate "$own / $3")"
  say "$1: Baton $own, perftest $3"
}

# pair_row NAME FORMATTER LABEL TOOL TARGET
pair_row() {
  markdown_row "$3" "$("$2" "$(middle "$1-own")")" "\`$4\`" "$("$2" "$(middle "$1-peer")")" \
    "$(middle "$1")x ($(all_rounds "$1"))" "$5"
}

rdma_in_guest() {
  local round peer sends timed=(--skip-load --warmup 30s --duration 5s)
  scratch=$(mktemp -d)
  # Emulation charges for every instruction, and perftest is optimised too. So this asks for the
  # optimising compiler, alone as the guest needs, and waits for it.
  [[ -z ${JAVA_TOOL_OPTIONS:-} ]] || export JAVA_TOOL_OPTIONS=-XX:-TieredCompilation
  start_node "$root" "$scratch/node.log" --in-memory --fabrics rdma
  rdma_run a 64 --verify --warmup 0s --duration 20s
  for ((round = 1; round <= rounds; round++)); do
    peer=$(perftest_retried ib_read_bw 1e6 --tx-depth=16 --duration=6)
    sends=$(kernel_sends)
    rdma_run c 16 "${timed[@]}"
    note_pair gets opsPerSecond "$peer"
    note one-sided "$(field oneSidedGetShare <"$scratch/result")"
    note reads "$(field readsPerGet <"$scratch/result")"
    note sends "$(calculate "($(kernel_sends) - $sends) / $(field ops <"$scratch/result")")"

    peer=$(perftest_retried ib_read_lat 1 --iters=10000)
    rdma_run c 1 "${timed[@]}"
    note_pair latency p50 "$peer"

    peer=$(perftest_retried ib_send_bw 1e6 --tx-depth=64 --duration=6)
    rdma_run write 64 "${timed[@]}"
    note_pair puts opsPerSecond "$peer"
  done
  printf '%s\n\n' "Emulated: 64 B values on one link to a node with no log, medians of $rounds rounds that alternate with perftest."
  markdown_head '' Baton Peer 'Its figure' 'Ratio (rounds)' Target
  pair_row gets commas 'GETs a second, depth 16' ib_read_bw 'at least 0.9x'
  pair_row latency micros 'Median GET latency, depth 1' ib_read_lat 'at most 1.3x'
  pair_row puts commas 'PUTs a second, depth 64' ib_send_bw 'at least 2x'
  # The SENDs are the whole run's, warm-up included, so the share is an upper bound.
  printf '\n%s\n' "At depth 16 a share of $(middle one-sided) of GETs was one-sided, with $(middle reads) READs and at most $(middle sends) SENDs for each."
  kill "${node_pid:?}"
  rm -rf "$scratch"
}
