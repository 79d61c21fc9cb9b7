# shellcheck shell=bash disable=SC2034
# Measures Baton beside Valkey and memcached, and writes Markdown. Part of scripts/benchmark, which
# lists the settings. Needs base.sh, figures.sh, nodes.sh, servers.sh and contest.sh.

: "${root:?}" "${rounds:?}" "${server_threads:?}"

# peer_benchmark peers | PART...
peer_benchmark() {
  local part parts=(tcp values driver links region shm keys idle replicas)
  if [[ $* != peers ]]; then
    for part in "$@"; do
      [[ " ${parts[*]} " == *" $part "* ]] || { say "the parts are ${parts[*]}" && exit 2; }
    done
    parts=("$@")
  fi
  keys=${KEYS:-100000} value_size=64 warmup=${WARMUP:-3} duration=${DURATION:-2}
  many_links=${LINKS:-5000} load_pid=
  [[ "$warmup $duration" =~ ^[0-9.]+\ [0-9.]+$ ]] ||
    { say "WARMUP and DURATION are numbers of seconds, such as 3 or 0.5" && exit 2; }
  ulimit -n "$(ulimit -Hn)"
  install_valkey
  install_memcached
  # Nothing may be built while a run is timed.
  "$root/scripts/baton-loadgen" --version >/dev/null
  "$root/scripts/baton" --version >/dev/null
  scratch=$(mktemp -d)
  # A node that is killed leaves its shared memory behind, so that has a directory too.
  shm_scratch=$(mktemp -d -p /dev/shm)
  trap end_peer_benchmark EXIT
  describe_setup
  for part in "${parts[@]}"; do
    "peers_$part"
  done
}

end_peer_benchmark() {
  kill ${load_pid:+"$load_pid"} ${node_pid:+"$node_pid"} 2>/dev/null || true
  stop_servers "${!server_pid[@]}"
  rm -rf "$scratch" "$shm_scratch"
}

describe_setup() {
  cat <<END
Measured on loopback, with servers and load generator sharing $(nproc) cores of $(grep -m 1 -oP '^model name\s*: \K.*' /proc/cpuinfo || uname -m),
and data on $(df --output=fstype "$scratch" | tail -n 1). Figures are medians of $rounds alternating rounds, each $duration s after $warmup s of warm-up,
and ratios are taken within a round. Unless stated: $(commas "$keys") zipfian keys, $value_size B values, a closed loop.
Threads that serve, in each server: $server_threads.

- $("$root/scripts/baton" --version): \`--data-dir\`, \`--fsync everysec\`, default fabrics
- ${valkey_version:?}: \`appendonly yes\`, \`appendfsync everysec\`, \`save ""\`
- $(memcached --version): it has no log, so its PUTs do less
END
}

# heading TITLE PART TEXT...
heading() { printf '\n### %s (measured)\n\n    scripts/benchmark %s\n\n%s\n\n' "$1" "$2" "${*:3}"; }

# need SERVER... starts those of baton, valkey and memcached that are not yet running.
need() {
  local name
  for name in "$@"; do
    [[ -z ${server_pid[$name]:-} ]] || continue
    case $name in
      baton) start_baton baton ;;
      *) "start_$name" "$name" $((many_links + 1000)) ;;
    esac
  done
}

# all_three SUFFIX DEPTH
all_three() {
  gets_and_puts "$1, depth $2" "--clients 50 --depth $2" \
    'drive baton tcp' 'drive valkey tcp' 'drive memcached tcp'
}

peers_tcp() {
  need baton valkey memcached
  heading "tcp, 50 links" tcp \
    "Targets: 1.0x ${valkey_name:?} at depth 1 and 1.25x at depth 16, with a p99 that is no worse."
  contest_head Baton "$valkey_name" memcached
  all_three '' 1
  all_three '' 16
}

peers_values() {
  local large_keys=$(((keys + 49) / 50))
  local keys=$keys value_size=1024
  need baton valkey memcached
  heading "Larger values" values "tcp, 50 links. With 64 KiB values there are $(commas $large_keys) keys."
  contest_head Baton "$valkey_name" memcached
  all_three ', 1 KiB' 1
  all_three ', 1 KiB' 16
  keys=$large_keys value_size=65536
  all_three ', 64 KiB' 1
  # Later parts should not inherit the memory and the logs of these values.
  stop_servers baton valkey memcached
}

# stock_benchmark DEPTH COMMAND is a contender: Valkey's own tool, on the same keys. It is given a
# count and no time, so it does as many operations as the run before it.
stock_benchmark() {
  local csv misses threads=$(($(nproc) / 2)) command=("$2" user__rand_int__) flags=()
  [[ $2 == GET ]] || command+=("$(printf "%0${value_size}d" 0)")
  # As many as the load generator has.
  ((threads < 2)) || flags=(--threads $((threads > 8 ? 8 : threads)))
  await_quiet
  misses=$(valkey_info valkey keyspace_misses)
  csv=$("${valkey:?}-benchmark" -h 127.0.0.1 -p "$(port_of valkey)" -c 50 -P "$1" -r "$keys" \
    -n "$(field ops <"$scratch/result")" "${flags[@]}" --csv "${command[@]}" 2>"$scratch/progress") ||
    die "${valkey##*/}-benchmark failed: $(tail -n 1 "$scratch/progress")"
  (($(valkey_info valkey keyspace_misses) == misses)) || die "its GETs found keys missing"
  read -r rate p99 < <(tail -n 1 <<<"$csv" | tr -d '"' | awk -F , '{ print $2, 1000 * $7 }')
}

peers_driver() {
  local depth operation load
  need valkey
  heading "The load generator beside ${valkey##*/}-benchmark" driver \
    "Both drive $valkey_name, on 50 connections and the same uniform keys. Target: 0.9x."
  contest_head baton-loadgen "${valkey##*/}-benchmark"
  for depth in 1 16; do
    for operation in GET:c SET:write; do
      load=(--workload "${operation#*:}" --distribution uniform --clients 50 --depth "$depth")
      contest "${operation%:*}, depth $depth" 'drive valkey tcp' "stock_benchmark $depth ${operation%:*}"
    done
  done
}

peers_links() {
  need baton valkey
  heading "tcp, $(commas "$many_links") links" links "Target: 1.0x $valkey_name on as many connections."
  contest_head Baton "$valkey_name"
  gets_and_puts ', depth 1' "--clients $many_links --depth 1" 'drive baton tcp' 'drive valkey tcp'
}

peers_region() {
  local load=(--workload write --clients 50 --depth 16) held=$scratch/held
  need baton valkey
  fill baton
  # The link outlasts other runs, so it reports into a directory of its own.
  mkdir -p "$held"
  scratch=$held hold_links baton shm 1 1h
  heading "A filled region" region "tcp, 50 links, on a node that also has an idle link on shm."
  contest_head Baton "$valkey_name"
  contest 'PUT, depth 16' 'drive baton tcp' 'drive valkey tcp'
  scratch=$held require_held_links
  kill "$load_pid"
  wait "$load_pid" || true
  load_pid=
  # Later parts should not inherit the filled region.
  stop_servers baton
}

peers_shm() {
  local load=(--workload c --clients 50 --depth 16)
  need baton valkey
  heading shm shm "Baton is on shm and $valkey_name on tcp. The one caller uses Baton's public blocking" \
    "API, against one connection at depth 1. Targets: 100x for its GETs, 10x for its PUTs, 5x on 50 links."
  contest_head Baton "$valkey_name"
  gets_and_puts ', one caller' '--clients 1 --depth 1' 'drive baton shm --blocking' 'drive valkey tcp'
  contest 'GET, 50 links, depth 16' 'drive baton shm' 'drive valkey tcp'
  # A GET on shm leaves the node idle, so the cores that Valkey serves on are free to drive.
  contest "The same, with Baton's driver on $((2 * server_threads)) threads" \
    "drive baton shm --threads $((2 * server_threads))" 'drive valkey tcp'
}

# with_keys COUNT COMMAND...
with_keys() {
  local keys=$1
  "${@:2}"
}

# note_memory SERVER NAME COUNT, once it has so many keys.
note_memory() {
  with_keys "$3" fill "$1"
  await_quiet
  resident[$2 $3]=$(memory_bytes "$1" VmRSS)
  shared[$2 $3]=$(memory_bytes "$1" RssShmem)
}

peers_keys() {
  local name few=${ENTRIES:-1000000} many=$((10 * ${ENTRIES:-1000000})) own_few own_many
  local -A resident shared
  start_valkey sized 100
  note_memory sized "$valkey_name" "$few"
  note_memory sized "$valkey_name" $many
  stop_servers sized
  start_baton few --max-data "$(max_data_for "$few" "$value_size")"
  start_baton many --max-data "$(max_data_for $many "$value_size")"
  note_memory few Baton "$few"
  note_memory many Baton $many
  heading "Many keys" keys "Uniform keys on tcp, 50 links at depth 16. Target: 0.6x."
  contest_head "$(commas $many) keys" "$(commas "$few") keys"
  gets_and_puts '' '--distribution uniform --clients 50 --depth 16' \
    "with_keys $many drive many tcp" "with_keys $few drive few tcp"
  stop_servers few many
  printf '\n%s\n%s\n%s\n\n' \
    "The resident memory of the whole process after loading, read once. An entry has $((${key_bytes:?} + value_size)) bytes of key and value." \
    "Baton's includes the JVM, and the $(commas "${shared[Baton $many]} / 2 ^ 20") MiB that it has touched of its region, whose size is fixed." \
    "The last two columns leave the region out, and the last all else that is fixed."
  markdown_head '' "$(commas "$few") keys" "$(commas $many) keys" "Bytes for each of those" \
    "Without the region" "For each added entry"
  for name in Baton "$valkey_name"; do
    own_few=$((${resident[$name $few]} - ${shared[$name $few]}))
    own_many=$((${resident[$name $many]} - ${shared[$name $many]}))
    markdown_row "$name" "$(commas "${resident[$name $few]} / 2 ^ 20") MiB" \
      "$(commas "${resident[$name $many]} / 2 ^ 20") MiB" "$(commas "${resident[$name $many]} / $many")" \
      "$(commas "$own_many / $many")" "$(commas "($own_many - $own_few) / ($many - $few)")"
  done
}

# idle_row FABRIC LINKS SECONDS
idle_row() {
  local round ticks began status=0
  warm baton "$1"
  hold_links baton "$1" "$2" "$(in_ms "$rounds * $3 + 3")"
  for ((round = 1; round <= rounds; round++)); do
    ticks=$(cpu_ticks baton) began=$(now_ms)
    sleep "$3"
    note "idle-$1" "$(awk "BEGIN { printf \"%.1f\\n\", \
      1e5 * ($(cpu_ticks baton) - $ticks) / $(getconf CLK_TCK) / ($(now_ms) - $began) }")"
  done
  require_held_links
  wait "$load_pid" || status=$?
  load_pid=
  check_load baton $status
  markdown_row "$1" "$(middle "idle-$1")% ($(all_rounds "idle-$1"))"
}

peers_idle() {
  local links=${IDLE_LINKS:-1000} seconds
  seconds=$(awk "BEGIN { print 2 * $duration }")
  need baton
  fill baton
  heading "Idle links" idle "A node's user and system time, from /proc, over $seconds s with $(commas "$links")" \
    "links that have one GET a second among them. Target: under 2% of a core."
  markdown_head Fabric "Share of a core (rounds)"
  idle_row tcp "$links" "$seconds"
  idle_row shm "$links" "$seconds"
}

peers_replicas() {
  local deadline=$((SECONDS + 120))
  # An earlier part may have woken its region.
  [[ -z ${server_pid[baton]:-} ]] || stop_servers baton
  need baton
  start_baton first --replicas 3
  start_baton second --replicas 3 --join "${server_url[first]:?}"
  start_baton third --replicas 3 --join "${server_url[first]}"
  until "$root/scripts/baton" cluster status --json --nodes "${server_url[first]}" |
    grep '"healthy": true' >/dev/null; do
    ((SECONDS < deadline)) || die "the cluster is not healthy after two minutes"
    sleep 0.5
  done
  heading "Three replicas" replicas "tcp, 50 clients at depth 16. All three nodes share the same cores and disk," \
    "so this is what replication costs in work, and not what three machines would do."
  contest_head "Three nodes" "one node"
  gets_and_puts '' '--clients 50 --depth 16' 'drive first tcp' 'drive baton tcp'
  stop_servers first second third
}
