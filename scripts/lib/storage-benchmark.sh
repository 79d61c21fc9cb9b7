# shellcheck shell=bash
# Measures durable storage, on tcp with the node in a process of its own. Part of scripts/benchmark,
# which lists the settings. Needs base.sh, build.sh, figures.sh and nodes.sh.

: "${root:?}" "${java:?}" "${rounds:?}" "${key_bytes:?}"

entries=${ENTRIES:-1000000}
value_bytes=100
node_pid=
load_pid=
address=
start_ms=

# storage_benchmark [PART...]
storage_benchmark() {
  local part parts=(recovery disk throughput snapshots)
  for part in "$@"; do
    [[ " ${parts[*]} " == *" $part "* ]] || { say "storage has the parts ${parts[*]}" && exit 2; }
  done
  (($# == 0)) || parts=("$@")
  # Nothing may be built while a start is timed.
  build_tests
  "$root/scripts/baton" --version >/dev/null
  [[ -z ${BASELINE:-} ]] || "$BASELINE/scripts/baton" --version >/dev/null
  scratch=$(mktemp -d)
  data=$scratch/data
  trap end_storage_benchmark EXIT
  echo "measured: $(nproc) cores, $(df --output=fstype "$scratch" | tail -n 1), tcp on loopback"
  for part in "${parts[@]}"; do
    "storage_$part"
  done
}

end_storage_benchmark() {
  [[ -z $load_pid ]] || kill "$load_pid" 2>/dev/null || true
  [[ -z $node_pid ]] || kill_node
  rm -rf "$scratch"
}

# start_tcp_node CHECKOUT FLAG... is start_node, and sets `checkout`.
start_tcp_node() {
  checkout=$1
  start_node "$1" "$scratch/stderr" --fabrics tcp "${@:2}"
}

kill_node() {
  { kill -KILL "$node_pid" && wait "$node_pid"; } 2>/dev/null || true
  node_pid=
}

# Sets `stop_ms`.
stop_node() {
  local began
  began=$(now_ms)
  kill -TERM "$node_pid"
  wait "$node_pid" || die "the node did not stop cleanly: $(tail -n 1 "$scratch/stderr")"
  stop_ms=$(($(now_ms) - began))
  node_pid=
}

# start_load FLAG... The result goes to $scratch/result. The load generator is from the node's
# checkout, since a client may refuse an older node.
start_load() {
  "$checkout/scripts/baton-loadgen" run --nodes "$address" --fabric tcp --workload write \
    --timeout 60s --json "$scratch/result" "$@" >/dev/null 2>"$scratch/progress" &
  load_pid=$!
}

await_load() {
  wait "$load_pid" || die "the load failed: $(tail -n 1 "$scratch/progress")"
  load_pid=
}

# start_filled COUNT starts a node in a new directory, and writes each of so many keys once.
start_filled() {
  node_flags=(--data-dir "$data" --fsync everysec --max-data "$(max_data_for "$1" $value_bytes)")
  node_flags+=("${@:2}")
  rm -rf "$data"
  start_tcp_node "$root" "${node_flags[@]}"
  start_load --keys "$1" --value-size $value_bytes --clients 8 --warmup 0s --duration 100ms
  await_load
}

heap_kib() {
  local jcmd=${java%java}jcmd
  "$jcmd" "$node_pid" GC.run >/dev/null
  "$jcmd" "$node_pid" GC.heap_info |
    awk '/total [0-9]+K, used/ { sub(/.*used /, ""); kib += $0 } END { print kib; exit !kib }'
}

# restart NAME COUNT notes the time until the node is ready, and the time that it gives itself.
restart() {
  start_tcp_node "$root" "${node_flags[@]}"
  [[ $(<"$scratch/stderr") =~ recovered\ $2\ entries\ in\ ([0-9]+)\ ms ]] ||
    die "the node did not recover $2 entries: $(tail -n 1 "$scratch/stderr")"
  note "$1-own-$2" "${BASH_REMATCH[1]}"
  note "$1-$2" "$start_ms"
}

storage_recovery() {
  local count round name large=$((10 * entries))
  echo "measured: restarts with $value_bytes B values, the files in the page cache, medians of $rounds"
  for count in "$entries" "$large"; do
    start_filled "$count"
    for ((round = 1; round <= rounds; round++)); do
      kill_node
      restart killed "$count"
      note "heap-$count" "$(heap_kib)"
    done
    for ((round = 1; round <= rounds; round++)); do
      stop_node
      note "stop-$count" "$stop_ms"
      restart stopped "$count"
    done
    kill_node
    echo "$count entries, after kill -9: ready in $(middle "killed-$count") ms" \
      "($(all_rounds "killed-$count")), of which recovery $(middle "killed-own-$count") ms;" \
      "heap after a full GC $(middle "heap-$count") KiB"
    echo "$count entries, clean stop in $(middle "stop-$count") ms: ready in" \
      "$(middle "stopped-$count") ms, of which recovery $(middle "stopped-own-$count") ms"
  done
  for name in 'killed:ready after kill -9' 'killed-own:recovery after kill -9' \
    'stopped:ready after a clean stop' 'heap:heap'; do
    echo "ten times the entries, ${name#*:}:" \
      "$(calculate "$(middle "${name%:*}-$large") / $(middle "${name%:*}-$entries")")x"
  done
  echo "targets: a million ready in under 10 s after kill -9, ten million in at most 12x, heap flat"
}

# Files come and go while they are counted, which du reports as an error.
disk_bytes() { { du -s -B1 "$data" 2>/dev/null || true; } | cut -f 1; }

storage_disk() {
  local round peak used seconds=${DURATION:-60} live=$((entries * (key_bytes + value_bytes)))
  echo "measured: disk use under $seconds s of overwrites, sampled 20 times a second"
  for ((round = 1; round <= rounds; round++)); do
    rm -rf "$data"
    start_tcp_node "$root" --data-dir "$data" --fsync everysec
    start_load --keys "$entries" --value-size $value_bytes --distribution uniform --clients 8 \
      --warmup 0s --duration "${seconds}s"
    peak=0
    while kill -0 "$load_pid" 2>/dev/null; do
      used=$(disk_bytes)
      ((used <= peak)) || peak=$used
      sleep 0.05
    done
    await_load
    kill_node
    note peak $((peak >> 20))
    note written $((($(field ops <"$scratch/result") * (key_bytes + value_bytes)) >> 20))
  done
  echo "keys and values: $((live >> 20)) MiB live, $(middle written) MiB overwritten;" \
    "on disk at most $(middle peak) MiB ($(all_rounds peak))," \
    "$(calculate "$(middle peak) * 2 ^ 20 / $live")x the live data"
}

start_contender() {
  rm -rf "$data"
  case $1 in
    no-log) start_tcp_node "$root" --in-memory ;;
    baseline) BATON_IN_MEMORY=true start_tcp_node "$BASELINE" ;;
    *) start_tcp_node "$root" --data-dir "$data" --fsync "$1" ;;
  esac
}

storage_throughput() {
  local depth round name other line references=(no-log ${BASELINE:+baseline})
  local contenders=("${references[@]}" everysec never always)
  local -A rate
  echo "measured: PUTs of 64 B to 100,000 keys on 50 links, medians of $rounds alternating rounds"
  for depth in 1 16; do
    for ((round = 1; round <= rounds; round++)); do
      for name in "${contenders[@]}"; do
        start_contender "$name"
        start_load --keys 100000 --value-size 64 --clients 50 --depth $depth \
          --warmup "$((${DURATION:-10} / 2))s" --duration "${DURATION:-10}s"
        await_load
        stop_node
        rate[$name]=$(field opsPerSecond <"$scratch/result")
        note "$depth-$name" "${rate[$name]%.*}"
      done
      # Ratios are taken within a round, whose runs are closest in time.
      for name in "${contenders[@]}"; do
        for other in "${references[@]}"; do
          note "$depth-$name-$other" "$(calculate "${rate[$name]} / ${rate[$other]}")"
        done
      done
    done
    for name in "${contenders[@]}"; do
      line="depth $depth, $name: $(middle "$depth-$name") PUTs/s"
      for other in "${references[@]}"; do
        [[ $name == "$other" ]] ||
          line+=", $(middle "$depth-$name-$other")x $other ($(all_rounds "$depth-$name-$other"))"
      done
      echo "$line"
    done
  done
  echo "target: everysec at least 0.7x no-log"
}

# snapshot_rounds NAME RATE, where a rate of 0 is a closed loop.
snapshot_rounds() {
  local round json name
  for ((round = 1; round <= rounds; round++)); do
    json=$(run_test_class io.batonkv.loadgen.storage.SnapshotLatency \
      "$address" "$data" "$entries" $value_bytes 3 "$2") || die "the load failed"
    for name in opsPerSecond snapshotMillis {during,outside}{Ops,P50,P99,Max}; do
      note "$1-$name" "$(field "$name" <<<"$json")"
    done
    note "$1-ratio" "$(calculate "$(field duringP99 <<<"$json") / $(field outsideP99 <<<"$json")")"
  done
  echo "$1 loop: $(middle "$1-opsPerSecond") PUTs/s, snapshots of $(middle "$1-snapshotMillis") ms," \
    "p99 during them $(middle "$1-ratio")x that outside ($(all_rounds "$1-ratio"))"
  for name in during outside; do
    echo "  $name: $(middle "$1-${name}Ops") PUTs, p50 $(middle "$1-${name}P50") us," \
      "p99 $(middle "$1-${name}P99") us, max $(middle "$1-${name}Max") us"
  done
}

storage_snapshots() {
  echo "measured: PUT latency on one link over 3 snapshots of $entries entries, medians of $rounds"
  # With the least --snapshot-after, the live data alone decides when a snapshot is due.
  start_filled "$entries" --snapshot-after 64KiB
  snapshot_rounds closed 0
  snapshot_rounds open $(($(middle closed-opsPerSecond) / 2))
  kill_node
  echo "target: at most 3x. The open loop offers half the closed one's rate, timed from when due."
}
