# shellcheck shell=bash
# Baton's Redis port beside Valkey, both under valkey-benchmark. Needs base.sh.

baton_port=27470
valkey_port=27490
servers=()

stop_servers() {
  ((${#servers[@]} == 0)) || kill "${servers[@]}"
  wait
  servers=()
}

# await_text TEXT COMMAND...
await_text() {
  local try
  for ((try = 0; try < 300; try++)); do
    [[ $("${@:2}" 2>&1) != *"$1"* ]] || return 0
    sleep 0.2
  done
  die "'${*:2}' never said '$1'"
}

# start_servers LAUNCHER DIRECTORY NODES FSYNC
# Valkey's other nodes are replicas, for which it does not wait.
start_servers() {
  local launcher=$1 directory=$2 nodes=$3 fsync=$4 i join=() follow=()
  for ((i = 0; i < nodes; i++)); do
    mkdir -p "$directory/valkey$i"
    "$launcher" server --port $((baton_port + 5 * i + 1)) --resp-port $((baton_port + 5 * i)) --fsync "$fsync" \
      --data-dir "$directory/baton$i" ${WORKERS:+--workers "$WORKERS"} "${join[@]}" &>"$directory/baton$i.log" &
    servers+=($!)
    valkey-server --bind 127.0.0.1 --port $((valkey_port + i)) --dir "$directory/valkey$i" --save '' \
      --appendonly yes --appendfsync "${fsync/never/no}" --repl-diskless-sync-delay 0 "${follow[@]}" >/dev/null &
    servers+=($!)
    await_text ready cat "$directory/baton$i.log"
    join=(--join "127.0.0.1:$((baton_port + 1))")
    follow=(--replicaof 127.0.0.1 "$valkey_port")
  done
  await_text "connected_slaves:$((nodes - 1))" valkey-cli -p $valkey_port info replication
  ((nodes == 1)) || await_text '"healthy": true' "$launcher" cluster status --json --nodes "127.0.0.1:$((baton_port + 1))"
}

# rate PORT COMMAND DEPTH
rate() {
  valkey-benchmark -p "$1" -t "$2" -P "$3" -c 50 -d 64 -r "${KEYS:-100000}" --duration "${DURATION:-5}" --csv |
    awk -F '"' 'NR == 2 { print int($4) }'
}

median() { printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"; }

# redis_port LAUNCHER DIRECTORY ROUNDS NODES FSYNC...
redis_port() {
  local launcher=$1 directory=$2 rounds=$3 nodes=$4 fsync command depth round ours theirs ratios
  echo "measured: tcp, $nodes of each server, 50 connections, 64 B values, $(nproc) cores"
  for fsync in "${@:5}"; do
    start_servers "$launcher" "$directory/$fsync" "$nodes" "$fsync"
    for command in ${COMMANDS:-set get}; do
      for depth in 16 1; do
        ours=() theirs=() ratios=()
        DURATION=${WARMUP:-5} rate $baton_port "$command" $depth >/dev/null
        DURATION=${WARMUP:-5} rate $valkey_port "$command" $depth >/dev/null
        for ((round = 0; round < rounds; round++)); do
          ours+=("$(rate $baton_port "$command" $depth)")
          theirs+=("$(rate $valkey_port "$command" $depth)")
          ratios+=("$(awk "BEGIN { printf \"%.2f\", ${ours[round]} / ${theirs[round]} }")")
        done
        printf 'fsync %-8s %s, depth %-2s  Baton %8s/s  Valkey %8s/s  %sx  (rounds: %s)\n' "$fsync" "${command^^}" $depth \
          "$(median "${ours[@]}")" "$(median "${theirs[@]}")" "$(median "${ratios[@]}")" "${ratios[*]}"
      done
    done
    stop_servers
  done
}
