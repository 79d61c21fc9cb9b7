# shellcheck shell=bash
# Measures rails and idle queue pairs, inside the guest, and writes Markdown. Part of scripts/benchmark.
# Needs base.sh, build.sh, figures.sh and nodes.sh.

: "${root:?}" "${java:?}"

# begin_rdma_load FLAG... runs the load generator in the background, as `load_pid`, until it is measuring.
begin_rdma_load() {
  rm -f "${scratch:?}/progress"
  "$root/scripts/baton-loadgen" run --nodes "${address:?}" --fabric rdma --workload a --verify --timeout 60s \
    --warmup 0s "$@" --json "$scratch/result" >"$scratch/table" 2>"$scratch/progress" &
  load_pid=$!
  until grep -qs 'ops/s' "$scratch/progress"; do
    kill -0 "$load_pid" 2>/dev/null || die "the run ended early: $(tail -n 1 "$scratch/progress")"
    sleep 1
  done
}

kill_rdma_load() {
  kill -KILL "$load_pid"
  wait "$load_pid" 2>/dev/null || true
}

# The kernel calls the thread that made a queue pair its pid.
node_queue_pairs() {
  rdma resource show qp | grep -oE ' pid [0-9]+' | cut -d ' ' -f 3 |
    grep -cxFf <(ls "/proc/${node_pid:?}/task") || true
}

await_no_links() {
  local deadline=$((SECONDS + 120))
  while (($(node_queue_pairs) > 0 && SECONDS < deadline)); do sleep 1; done
}

# The provider's send, receive and completion queues, which it maps from the device.
provider_bytes() {
  local range rest bytes=0
  while read -r range rest; do
    [[ $rest != *infiniband* ]] || bytes=$((bytes + 0x${range#*-} - 0x${range%-*}))
  done <"/proc/$node_pid/maps"
  echo $bytes
}

# take_stock NAME notes what the node holds. The histogram counts what survives a full collection.
take_stock() {
  local jcmd=${java%java}jcmd descriptors
  note "$1-queue-pairs" "$(node_queue_pairs)"
  note "$1-heap" "$("$jcmd" "$node_pid" GC.class_histogram | awk '$1 == "Total" { print $3 }')"
  note "$1-direct" "$("$jcmd" "$node_pid" VM.native_memory summary scale=b |
    sed -n 's/.* Other (.*committed=\([0-9]*\).*/\1/p')"
  note "$1-pinned" "$(awk '$1 == "VmPin:" { print $2 * 1024 }' "/proc/$node_pid/status")"
  note "$1-provider" "$(provider_bytes)"
  note "$1-slab" "$(awk '$1 == "SUnreclaim:" { print $2 * 1024 }' /proc/meminfo)"
  # Last, because the first jcmd leaves the JVM a socket.
  descriptors=("/proc/$node_pid/fd"/*)
  note "$1-descriptors" ${#descriptors[@]}
}

stock() { all_rounds "$1-$2"; }

idle_links() {
  local links=$1 name own
  local -A each
  # The same keys from a few links first, so that only what links cost is left to grow.
  begin_rdma_load --keys $((2 * links)) --clients 4 --depth 1 --duration 1h
  sleep 5
  kill_rdma_load
  await_no_links
  take_stock bare
  # The links work first, as real ones would have, and fall idle when their process is stopped.
  begin_rdma_load --keys $((2 * links)) --clients "$links" --depth 1 --duration 1h
  sleep 15
  kill -STOP "$load_pid"
  take_stock idle
  kill_rdma_load
  (($(stock idle queue-pairs) == links)) || die "the node had $(stock idle queue-pairs) queue pairs, not $links"
  for name in heap direct pinned provider slab; do
    each[$name]=$((($(stock idle $name) - $(stock bare $name)) / links))
  done
  # What is pinned is direct memory, counted in whole pages.
  own=$((each[heap] + (each[pinned] > each[direct] ? each[pinned] : each[direct])))
  printf '%s\n\n' "Emulated: what a node grows by with $(commas "$links") idle links, in bytes a link."
  markdown_head Heap 'Direct' 'The same, as pinned pages' "Baton's own" Target "The provider's queues" "Kernel slab, both ends"
  markdown_row "$(commas "${each[heap]}")" "$(commas "${each[direct]}")" "$(commas "${each[pinned]}")" \
    "$(commas $own)" 'at most 16,384' "$(commas "${each[provider]}")" "$(commas "${each[slab]}")"
}

churn() {
  local flags
  read -r -d '' -a flags < <(node_jvm_flags) || true
  "$java" "${flags[@]}" -XX:+UseParallelGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$scratch:$root/server/target/lib/*" io.batonkv.transport.rdma.Churn "$address" "$1"
}

churned_links() {
  local client when
  "${java}c" -proc:none -cp "$root/server/target/lib/*" -d "$scratch" \
    "$root/transport/src/test/java/io/batonkv/transport/rdma/Churn.java"
  churn 200 >/dev/null
  await_no_links
  take_stock before
  client=$(churn "$1")
  await_no_links
  take_stock after
  printf '\n%s\n\n' "Emulated: the node around $(commas "$1") connections, after 200 to warm it."
  markdown_head '' 'Queue pairs' Descriptors 'Heap, bytes' 'Pinned, bytes'
  for when in before after; do
    markdown_row "${when^}" "$(stock $when queue-pairs)" "$(stock $when descriptors)" \
      "$(commas "$(stock $when heap)")" "$(commas "$(stock $when pinned)")"
  done
  printf '\n%s\n' "$client"
}

start_measured_node() {
  BATON_JAVA_OPTS="${BATON_JAVA_OPTS:-} -XX:NativeMemoryTracking=summary" \
    start_node "$root" "$scratch/node.log" --in-memory --fabrics rdma --region-size 16m
}

stop_measured_node() {
  kill "$node_pid"
  wait "$node_pid" || true
}

# Each part has a new node, so that the first leaves no spare room to hide a leak of the second.
queue_pairs_in_guest() {
  scratch=$(mktemp -d)
  start_measured_node
  idle_links "${BATON_IDLE_LINKS:-2000}"
  stop_measured_node
  start_measured_node
  churned_links "${BATON_CONNECTIONS:-10000}"
  stop_measured_node
  rm -rf "$scratch"
}

# A device that is not there has sent none.
packets_sent() {
  { rdma statistic show link "$1/1" 2>/dev/null || true; } |
    awk '{ for (i = 1; i < NF; i++) if ($i == "sent_pkts") n = $(i + 1) } END { print n + 0 }'
}

# rails_row LABEL SECONDS
rails_row() {
  local first second
  first=$(packets_sent rxe0)
  second=$(packets_sent rxe1)
  sleep "$2"
  first=$(($(packets_sent rxe0) - first))
  second=$(($(packets_sent rxe1) - second))
  ((first + second > 0)) || die "nothing was sent in $2 s: $1"
  markdown_row "$1" "$(commas $first)" "$(commas $second)" "$((100 * second / (first + second)))%"
}

rails_in_guest() {
  local began delete_ms status=0
  scratch=$(mktemp -d)
  start_node "$root" "$scratch/node.log" --in-memory --fabrics rdma
  begin_rdma_load --clients 1 --value-size 1m --keys 16 --duration 90s
  printf '%s\n\n' "Emulated: one client, workload A with 1 MiB values, and the packets that the kernel counted."
  markdown_head '' rxe0 rxe1 "rxe1's share"
  rails_row 'Both rails, 20 s' 20
  began=$(now_ms)
  timeout 30 rdma link delete rxe1 || die "rxe1 was not deleted in 30 s"
  delete_ms=$(($(now_ms) - began))
  rails_row 'rxe1 deleted, 10 s' 10
  rdma link add rxe1 type rxe netdev rail1
  rails_row 'rxe1 added again, 15 s' 15
  rails_row 'The next 20 s' 20
  wait "$load_pid" || status=$?
  printf '\n%s\n' "The deletion took $delete_ms ms. Of $(field ops <"$scratch/result") operations, \
$(field errors <"$scratch/result") failed and $(field verifyFailures <"$scratch/result") failed verification."
  grep -E 'WARN|ERROR|is back' "$scratch/node.log" >&2 || true
  kill "$node_pid"
  ((status == 0)) || die "the run failed: $(grep -E '^(errors|verify)' "$scratch/table" || tail -n 1 "$scratch/progress")"
  rm -rf "$scratch"
}
