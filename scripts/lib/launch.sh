# shellcheck shell=bash
# Starts one of Baton's commands. Needs base.sh. The release archive has both files too.

java=${JAVA_HOME:+$JAVA_HOME/bin/}java

jvm_flags=(
  # The JVM logs to stdout unless told otherwise, and stdout is for results.
  -Xlog:disable -Xlog:all=warning:stderr
  # What --sun-misc-unsafe-memory-access sets, in a spelling that JDK 17 accepts too.
  -Dsun.misc.unsafe.memory.access=allow
  -Dchronicle.analytics.disable=true
  # The data path is one deep chain of calls. Inlined whole, it keeps the compiler busy for seconds
  # after a start, and then runs no faster.
  -XX:MaxInlineLevel=8 -XX:FreqInlineSize=150
  # A node makes little garbage. A young generation sized for the host would only fill with it.
  -XX:NewSize=16m
  # Each time that loaded classes outgrow this, the JVM stops for a full collection. On a busy host
  # that outlasts a lease.
  -XX:MetaspaceSize=128m
)
# The heap is small and the data path makes no garbage, so a collector's write barrier is all that
# it costs, and G1's is the dearest. A JVM that is given two collectors does not start.
[[ "${BATON_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}" =~ \+Use[A-Za-z0-9]*GC|Options?File=|@ ]] ||
  jvm_flags+=(-XX:+UseParallelGC)

# Sets `java_version` and `java_modules`, from the runtime's release file if it can, which spares
# starting a JVM. A version manager's shim has none.
inspect_java() {
  local path text=
  path=$(readlink -f "$(command -v "$java")")
  [[ ! -r ${path%/bin/java}/release ]] || text=$(<"${path%/bin/java}/release")
  if [[ $text != *JAVA_VERSION=* || $text != *MODULES=* ]]; then
    text=$("$java" -version 2>&1) || die "$java does not start: $text"
    text+=$("$java" --list-modules 2>/dev/null) || true
  fi
  [[ $text =~ (JAVA_VERSION=|version\ )\"(1\.)?([0-9]+) ]] || die "cannot tell the version of $java"
  java_version=${BASH_REMATCH[3]}
  java_modules=$text
}

# require_java MODULE [SUBCOMMAND]
require_java() {
  local java_version java_modules
  local fix="install a JDK of version 17 or later (on Debian, default-jdk-headless), or set JAVA_HOME to one"
  has "$java" || die "there is no ${JAVA_HOME:+bin/}java in ${JAVA_HOME:+JAVA_HOME, }${JAVA_HOME:-PATH}: $fix"
  inspect_java
  ((java_version >= 17)) || die "$(command -v "$java") is Java $java_version, which is too old: $fix"
  # Chronicle Map compiles classes as it starts, and the load generator starts nodes of its own.
  if [[ $java_modules != *jdk.compiler* && ($1 == loadgen || ${2:-} == server) ]]; then
    die "$(command -v "$java") is only a JRE, and a node needs the module jdk.compiler: $fix"
  fi
}

# launch MODULE JAR ARGUMENT...
launch() {
  local user_flags
  require_java "$1" "${3:-}"
  # A young collection copies what is new and still in use. Left to grow, the young generation would
  # gather the state of thousands of TLS links, and one collection of it would outlast a lease.
  [[ ${3:-} != server || "${BATON_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-}" =~ -Xmn|NewSize|NewRatio ]] ||
    jvm_flags+=(-XX:MaxNewSize=32m)
  read -r -d '' -a user_flags <<<"${BATON_JAVA_OPTS:-}" || true
  # Without this, libibverbs keeps the memory and descriptors of a device that has been removed.
  export RDMAV_ALLOW_DISASSOC_DESTROY=1
  # Java decodes arguments and file names by the locale, and Baton's are UTF-8 in every locale.
  exec env LC_ALL=C.UTF-8 "$java" "${jvm_flags[@]}" "${user_flags[@]}" -jar "${@:2}"
}
