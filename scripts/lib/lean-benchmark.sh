# shellcheck shell=bash
# Measures what links cost a node, which is in a process of its own. Part of scripts/benchmark, which
# lists the settings. Needs base.sh, build.sh and test-classes.sh.

: "${root:?}"

# lean_benchmark [PART...]
lean_benchmark() {
  local part fabric links parts=(memory large churn storm) launcher=${BASELINE:-$root}/scripts/baton
  for part in "$@"; do
    [[ " ${parts[*]} rdma " == *" $part "* ]] || { say "lean has the parts ${parts[*]} rdma" && exit 2; }
  done
  (($# == 0)) || parts=("$@")
  # The guest cannot build.
  if [[ -z ${BATON_GUEST:-} ]]; then
    build_tests
    "$launcher" --version >/dev/null
  fi
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  for part in "${parts[@]}"; do
    if [[ $part == rdma ]]; then
      lean_rdma
      continue
    fi
    echo "measured: $part, $(nproc) cores"
    for fabric in tcp shm; do
      case $part-$fabric in
        large-*) links=500 ;;
        storm-*) links=50 ;;
        # Each takes two of the node's descriptors.
        memory-shm) links=$((${LINKS:-10000} / 2)) ;;
        *) links=${LINKS:-10000} ;;
      esac
      run_test_class io.batonkv.server.lean.LeanBenchmark "$launcher" "$scratch" "$part" $fabric "$links"
    done
  done
}

lean_rdma() {
  if [[ -z ${BATON_GUEST:-} ]]; then
    GUEST_SECONDS=1800 "$root/scripts/softroce" "$root/scripts/benchmark" lean rdma
    return
  fi
  echo "emulated: large, on Soft-RoCE"
  run_test_class -Xmx2g io.batonkv.server.lean.LeanBenchmark "$launcher" "$scratch" large rdma 500
}
