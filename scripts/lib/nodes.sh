# shellcheck shell=bash disable=SC2034
# Starts nodes on loopback, for benchmarks. The caller sets `scratch` to a directory. Needs base.sh.

key_bytes=16
# Beside its key and value, what an entry counts towards --max-data.
entry_overhead_bytes=64

now_ms() { echo $((${EPOCHREALTIME/[.,]/} / 1000)); }

# max_data_for ENTRIES VALUE-BYTES is twice what they need, or the default if that is more.
max_data_for() {
  local bytes=$((2 * $1 * (key_bytes + $2 + entry_overhead_bytes)))
  echo $((bytes > 1 << 30 ? bytes : 1 << 30))
}

# start_node CHECKOUT LOG FLAG... sets `node_pid`, `address`, and `start_ms` to the time until ready.
start_node() {
  local began line
  rm -f "${scratch:?}/stdout"
  mkfifo "$scratch/stdout"
  began=$(now_ms)
  "$1/scripts/baton" server --bind 127.0.0.1 --port 0 "${@:3}" >"$scratch/stdout" 2>"$2" &
  node_pid=$!
  read -r line <"$scratch/stdout" || die "the node did not start: $(tail -n 1 "$2")"
  start_ms=$(($(now_ms) - began))
  address=$(grep -oE '127\.0\.0\.1:[0-9]+' <<<"$line")
}
