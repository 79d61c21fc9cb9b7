# shellcheck shell=bash
# Starts one of Baton's commands. Needs base.sh and build.sh.

: "${java:?}"

jvm_flags=(
  # The JVM logs to stdout unless told otherwise, and stdout is for results.
  -Xlog:disable -Xlog:all=warning:stderr
  # What --sun-misc-unsafe-memory-access sets, in a spelling that JDK 17 accepts too.
  -Dsun.misc.unsafe.memory.access=allow
  -Dchronicle.analytics.disable=true
)

# launch MODULE ARGUMENT...
launch() {
  local jar user_flags
  ensure_built "$1"
  shift
  has "$java" || require_jdk
  read -r -d '' -a user_flags <<<"${BATON_JAVA_OPTS:-}" || true
  exec "$java" "${jvm_flags[@]}" "${user_flags[@]}" -jar "$jar" "$@"
}
