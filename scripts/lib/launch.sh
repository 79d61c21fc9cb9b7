# shellcheck shell=bash
# Starts one of Baton's commands. Needs base.sh and build.sh.

: "${java:?}"

jvm_flags=(
  # The JVM logs to stdout unless told otherwise, and stdout is for results.
  -Xlog:disable -Xlog:all=warning:stderr
  # What --sun-misc-unsafe-memory-access sets, in a spelling that JDK 17 accepts too.
  -Dsun.misc.unsafe.memory.access=allow
  -Dchronicle.analytics.disable=true
  # The data path is one deep chain of calls. Inlined whole, it keeps the compiler busy for seconds
  # after a start, and then runs no faster.
  -XX:MaxInlineLevel=8 -XX:FreqInlineSize=150
)
# The heap is small and the data path makes no garbage, so a collector's write barrier is all that
# it costs, and G1's is the dearest. A JVM that is given two collectors does not start.
[[ "${BATON_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}" =~ \+Use[A-Za-z0-9]*GC|Options?File=|@ ]] ||
  jvm_flags+=(-XX:+UseParallelGC)

# launch MODULE ARGUMENT...
launch() {
  local jar user_flags
  ensure_built "$1"
  shift
  has "$java" || require_jdk
  read -r -d '' -a user_flags <<<"${BATON_JAVA_OPTS:-}" || true
  exec "$java" "${jvm_flags[@]}" "${user_flags[@]}" -jar "$jar" "$@"
}
