# shellcheck shell=bash
# Installs, starts and watches the servers of a comparison, on loopback. Each has a name, under which
# `server_pid` and `server_url` know it. The caller sets `scratch` and `shm_scratch` to directories.
# Needs base.sh and nodes.sh.

: "${root:?}"

declare -A server_pid=() server_url=()
# A node's default, and so the threads that each peer is given.
server_threads=$(($(nproc) / 2))
server_threads=$((server_threads < 1 ? 1 : server_threads > 4 ? 4 : server_threads))

# Sets `valkey` to the prefix of its commands, `valkey_name`, and `valkey_version`.
# shellcheck disable=SC2034
install_valkey() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/baton/valkey origin=conda-forge
  if [[ ! -x $prefix/bin/valkey-server ]] && has micromamba; then
    say "installing Valkey from conda-forge in $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      valkey-server >&2 || say "that failed, so Redis stands in for Valkey"
  fi
  valkey=$prefix/bin/valkey valkey_name=Valkey
  if [[ ! -x $valkey-server ]]; then
    valkey=redis valkey_name=Redis origin="the system, in place of Valkey"
    has redis-server || install_packages "the comparison" redis-server || die "there is no Redis"
  fi
  valkey_version="$valkey_name $("$valkey-server" --version | grep -oP 'v=\K\S+') (from $origin)"
}

install_memcached() {
  has memcached || install_packages "the comparison" memcached || die "there is no memcached"
}

# await_start NAME LOG COMMAND... waits until the command succeeds.
await_start() {
  until "${@:3}"; do
    kill -0 "${server_pid[$1]}" 2>/dev/null || die "$1 did not start: $(tail -n 1 "$2")"
    sleep 0.05
  done
}

# Below the range that the kernel hands out, and with no socket on it.
free_port() {
  local port=$((27500 + RANDOM % 1000))
  while grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
  echo $port
}

# start_baton NAME FLAG...
start_baton() {
  mkdir "${shm_scratch:?}/$1"
  start_node "$root" "${scratch:?}/$1.log" --data-dir "$scratch/$1" --fsync everysec \
    --shm-dir "$shm_scratch/$1" "${@:2}"
  server_pid[$1]=${node_pid:?}
  server_url[$1]=${address:?}
  node_pid=
}

# start_valkey NAME CONNECTIONS
start_valkey() {
  local port log=$scratch/$1.log
  port=$(free_port)
  mkdir "$scratch/$1"
  "$valkey-server" --bind 127.0.0.1 --port "$port" --dir "$scratch/$1" --appendonly yes \
    --appendfsync everysec --save '' --maxclients "$2" --io-threads $server_threads >"$log" 2>&1 &
  server_pid[$1]=$!
  await_start "$1" "$log" grep -qs 'Ready to accept connections' "$log"
  server_url[$1]=valkey://127.0.0.1:$port
}

# start_memcached NAME CONNECTIONS. It evicts nothing: a write past its memory fails.
start_memcached() {
  local ports=$scratch/$1.ports
  MEMCACHED_PORT_FILENAME=$ports memcached --listen=127.0.0.1 --port=-1 --user="$(id -un)" \
    --memory-limit=4096 --disable-evictions --conn-limit="$2" --threads=$server_threads \
    >"$scratch/$1.log" 2>&1 &
  server_pid[$1]=$!
  await_start "$1" "$scratch/$1.log" grep -qs 'TCP INET:' "$ports"
  server_url[$1]=memcached://127.0.0.1:$(grep -oP 'TCP INET: \K[0-9]+' "$ports")
}

# stop_servers NAME... Their data is thrown away, so none is given time to save it or hand it over.
stop_servers() {
  local name pids
  for name in "$@"; do
    # A rewrite of Valkey's log is a child process.
    read -r -a pids <<<"${server_pid[$name]} $(cat "/proc/${server_pid[$name]}"/task/*/children 2>/dev/null)"
    { kill -KILL "${pids[@]}" && wait "${pids[0]}"; } 2>/dev/null || true
    rm -rf "${scratch:?}/$name" "${shm_scratch:?}/$name" "$scratch/$name".{log,ports}
    unset "server_pid[$name]" "server_url[$name]"
  done
}

port_of() { echo "${server_url[$1]##*:}"; }

# valkey_info NAME FIELD
valkey_info() {
  "$valkey-cli" -h 127.0.0.1 -p "$(port_of "$1")" info | grep -oP "^$2:\K[0-9]+"
}

# cpu_ticks NAME... is the user and system time of them all.
cpu_ticks() {
  local name
  for name in "$@"; do
    cat "/proc/${server_pid[$name]}/stat" || die "$name has died: $(tail -n 1 "$scratch/$name.log")"
  done | awk '{ sub(/.*\) /, ""); ticks += $12 + $13 } END { print ticks }'
}

# memory_bytes NAME FIELD, of /proc/PID/status.
memory_bytes() { echo $((1024 * $(grep -oP "^$2:\s*\K[0-9]+" "/proc/${server_pid[$1]}/status"))); }

is_rewriting() {
  local name
  for name in "${!server_url[@]}"; do
    [[ ${server_url[$name]} == valkey:* ]] || continue
    (($(valkey_info "$name" aof_rewrite_in_progress) + $(valkey_info "$name" aof_rewrite_scheduled) == 0)) ||
      return 0
  done
  return 1
}

# Waits for the rewrites, snapshots and write-back that a run left, so that the next does not pay.
await_quiet() {
  local before after deadline=$((SECONDS + 120))
  while true; do
    before=$(cpu_ticks "${!server_pid[@]}")
    sleep 0.2
    after=$(cpu_ticks "${!server_pid[@]}")
    # An idle server still has its timers, and a cluster its heartbeats.
    ((after - before > 1 + ${#server_pid[@]} / 2)) || is_rewriting || break
    ((SECONDS < deadline)) || die "the servers are still busy two minutes after a run"
  done
  sync --file-system "$scratch"
}
