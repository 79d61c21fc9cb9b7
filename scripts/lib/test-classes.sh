# shellcheck shell=bash
# Runs the benchmarks that live among the tests. Needs base.sh and build.sh.

: "${root:?}" "${java:?}"

# build_tests [PROFILE]
build_tests() {
  require_jdk
  with_build_lock maven_quietly "-Prdma-suite${1:+,$1}" -DskipTests package || die "the build failed"
}

# It starts with the directory `more_classes`, if that is set.
test_class_path() {
  local module path="$root/loadgen/target/lib/*:$root/target/rdma-suite/*"
  for module in transport server loadgen; do
    path=$root/$module/target/test-classes:$path
  done
  echo "${more_classes:+$more_classes:}$path"
}

# run_test_class [JVM-FLAG...] CLASS ARGUMENT...
run_test_class() {
  local flags
  read -r -d '' -a flags < <(node_jvm_flags) || true
  "$java" "${flags[@]}" -XX:+UseParallelGC -cp "$(test_class_path)" "$@"
}
