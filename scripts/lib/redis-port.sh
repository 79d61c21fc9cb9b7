# shellcheck shell=bash
# Baton's Redis port beside Valkey, both under valkey-benchmark. Needs base.sh.

servers=()
# Flags for the nodes, for Valkey, and for Valkey's clients. All are empty without TLS.
baton_tls=() valkey_tls=() client_tls=()
cipher=TLS_AES_128_GCM_SHA256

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

# Prints a port on which nothing listens. Valkey cannot choose one itself.
free_port() {
  local port=$((20000 + RANDOM % 10000))
  while grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
  echo $port
}

# use_tls DIRECTORY makes one certificate for all the servers. It encrypts their replication too.
use_tls() {
  local certificate=$1/certificate.pem key=$1/key.pem
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=benchmark \
    -addext subjectAltName=IP:127.0.0.1 -out "$certificate" -keyout "$key" 2>"$1/openssl.log" ||
    die "openssl made no certificate: $(<"$1/openssl.log")"
  baton_tls=(--tls always --tls-cert "$certificate" --tls-key "$key")
  valkey_tls=(--port 0 --tls-cert-file "$certificate" --tls-key-file "$key" --tls-ca-cert-file "$certificate"
    --tls-auth-clients no --tls-protocols TLSv1.3 --tls-ciphersuites "$cipher" --tls-replication yes)
  client_tls=(--tls --cacert "$certificate")
}

# require_tls PORT. The probe offers OpenSSL's usual ciphers, as valkey-benchmark does.
require_tls() {
  [[ $(openssl s_client -connect "127.0.0.1:$1" 2>&1 </dev/null) == *"TLSv1.3, Cipher is $cipher"* ]] ||
    die "port $1 did not choose TLS 1.3 with $cipher"
  [[ $(valkey-cli -p "$1" ping 2>&1) != *PONG* ]] || die "port $1 answers in the clear"
}

# start_servers LAUNCHER DIRECTORY NODES FSYNC sets `baton_port` and `valkey_port` to those of the first nodes.
# Valkey's other nodes are replicas, for which it does not wait.
start_servers() {
  local launcher=$1 directory=$2 nodes=$3 fsync=$4 i port first join=() follow=()
  for ((i = 0; i < nodes; i++)); do
    mkdir -p "$directory/valkey$i"
    "$launcher" server --port 0 --resp-port 0 --fsync "$fsync" --data-dir "$directory/baton$i" \
      ${WORKERS:+--workers "$WORKERS"} "${baton_tls[@]}" "${join[@]}" &>"$directory/baton$i.log" &
    servers+=($!)
    port=$(free_port)
    valkey-server --bind 127.0.0.1 --port "$port" --dir "$directory/valkey$i" --save '' --appendonly yes \
      --appendfsync "${fsync/never/no}" --repl-diskless-sync-delay 0 "${follow[@]}" \
      "${valkey_tls[@]}" ${valkey_tls:+--tls-port "$port"} &>"$directory/valkey$i.log" &
    servers+=($!)
    await_text "baton ready on" cat "$directory/baton$i.log"
    await_text "Ready to accept" cat "$directory/valkey$i.log"
    if ((i == 0)); then
      first=$(sed -n 's/^baton ready on \([^ ]*\).*/\1/p' "$directory/baton0.log")
      baton_port=$(sed -n 's/.*the Redis protocol is on port \([0-9]*\).*/\1/p' "$directory/baton0.log")
      valkey_port=$port
      join=(--join "$first")
      follow=(--replicaof 127.0.0.1 "$port")
    fi
  done
  await_text "connected_slaves:$((nodes - 1))" valkey-cli "${client_tls[@]}" -p "$valkey_port" info replication
  [[ -z ${client_tls:-} ]] || { require_tls "$baton_port" && require_tls "$valkey_port"; }
  ((nodes == 1)) || await_text '"healthy": true' "$launcher" cluster status --json --nodes "$first"
}

# rate PORT COMMAND DEPTH
rate() {
  valkey-benchmark "${client_tls[@]}" -p "$1" -t "$2" -P "$3" -c 50 -d 64 -r "${KEYS:-100000}" \
    --duration "${DURATION:-5}" --csv | awk -F '"' 'NR == 2 { print int($4) }'
}

median() { printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"; }

# redis_port LAUNCHER DIRECTORY ROUNDS NODES FSYNC...
redis_port() {
  local launcher=$1 directory=$2 rounds=$3 nodes=$4 fsync command depth round ours theirs ratios
  [[ ${TLS:-0} == 0 ]] || use_tls "$directory"
  echo "measured: tcp${client_tls:+ in TLS 1.3 with $cipher}, $nodes of each server, 50 connections, 64 B values, $(nproc) cores"
  for fsync in "${@:5}"; do
    start_servers "$launcher" "$directory/$fsync" "$nodes" "$fsync"
    for command in ${COMMANDS:-set get}; do
      for depth in 16 1; do
        ours=() theirs=() ratios=()
        DURATION=${WARMUP:-5} rate "$baton_port" "$command" $depth >/dev/null
        DURATION=${WARMUP:-5} rate "$valkey_port" "$command" $depth >/dev/null
        for ((round = 0; round < rounds; round++)); do
          ours+=("$(rate "$baton_port" "$command" $depth)")
          theirs+=("$(rate "$valkey_port" "$command" $depth)")
          ratios+=("$(awk "BEGIN { printf \"%.2f\", ${ours[round]} / ${theirs[round]} }")")
        done
        printf 'fsync %-8s %s, depth %-2s  Baton %8s/s  Valkey %8s/s  %sx  (rounds: %s)\n' "$fsync" "${command^^}" $depth \
          "$(median "${ours[@]}")" "$(median "${theirs[@]}")" "$(median "${ratios[@]}")" "${ratios[*]}"
      done
    done
    stop_servers
  done
}
