# shellcheck shell=bash
# Finds the JDK and Maven, and keeps the jars newer than their sources. Needs base.sh.

: "${root:?}"
# In dependency order: each needs those before it.
modules=(protocol transport client server loadgen)
java=${JAVA_HOME:+$JAVA_HOME/bin/}java

has_jdk() {
  [[ $("${java}c" -version 2>&1) =~ javac\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

require_jdk() {
  has_jdk && return
  [[ -z ${JAVA_HOME:-} ]] || die "JAVA_HOME ($JAVA_HOME) is not a JDK of version 17 or later"
  install_packages "the build" default-jdk-headless && has_jdk && return
  die "cannot build without a JDK of version 17 or later: install one, or set JAVA_HOME"
}

# Fails when the build will lack the rdma fabric.
install_native_tools() {
  [[ $OSTYPE == linux* ]] || return 1
  printf '#include <%s>\n' infiniband/verbs.h rdma/rdma_cma.h |
    ${CC:-cc} -E -x c - >/dev/null 2>&1 && return
  install_packages "the rdma fabric" gcc libc6-dev libibverbs-dev librdmacm-dev ibverbs-providers
}

prepare_build() {
  require_jdk
  install_native_tools || true
}

# An installed Maven of 3.8 or later saves the wrapper's download.
maven() {
  local mvn=$root/mvnw
  if [[ $(mvn -B -v 2>/dev/null) =~ Apache\ Maven\ ([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 308)); then
    mvn=mvn
  fi
  (cd "$root" && "$mvn" --batch-mode --no-transfer-progress "$@" </dev/null 9<&-)
}

# Shows Maven's output only when it fails, apart from the warning that rdma is left out.
maven_quietly() {
  local log
  if log=$(maven "$@" 2>&1); then
    grep -o 'Building without the rdma fabric.*' <<<"$log" >&2 || true
  else
    grep -v '\[INFO\]' <<<"$log" >&2
    return 1
  fi
}

# Runs a command while no other script builds in this checkout. The lock is on the directory itself,
# which `mvn clean` does not delete and which need not be writable.
with_build_lock() {
  {
    if has flock && ! flock --wait 1 9; then
      say "waiting for another build in $root"
      flock 9
    fi
    "$@"
  } 9<"$root"
}

# Sets `jar` to the module's jar, and fails when there is none.
find_jar() {
  local jars=("$root/$1/target/lib/baton-$1"-*.jar)
  jar=${jars[0]}
  [[ -f $jar ]]
}

# What a JVM needs to run a node from a class path, where no jar's manifest supplies it.
node_jvm_flags() {
  sed -n '/<node.jvm.flags>/,/<\/node.jvm.flags>/{/node.jvm.flags/!p}' "$root/pom.xml"
}

has_native_library() {
  compgen -G "$root/transport/target/classes/io/batonkv/transport/rdma/*/libdisni.so" >/dev/null
}

is_fresh() {
  local module sources=("$root/pom.xml")
  find_jar "$1" || return 1
  for module in "${modules[@]}"; do
    sources+=("$root/$module/pom.xml" "$root/$module/src/main")
    [[ $module != "$1" ]] || break
  done
  # Directories count too: deleting a file changes nothing else.
  [[ -z $(find "${sources[@]}" -newer "$jar" -print -quit 2>/dev/null) ]] || return 1
  # Tools installed since a build without rdma earn a new one. Packages keep their files' old
  # modification times, hence -cnewer.
  has_native_library || [[ -z $(find /usr/bin/cc /usr/include/infiniband/verbs.h \
    /usr/include/rdma/rdma_cma.h -cnewer "$jar" 2>/dev/null) ]]
}

build_if_stale() {
  is_fresh "$1" && return
  [[ -w $root ]] || die "cannot build: $root is not writable"
  prepare_build
  say "building $1"
  local started=$root/target/build-started
  mkdir -p "$root/target"
  touch "$started"
  maven_quietly -Dmaven.test.skip=true --projects "$1" --also-make package ||
    die "the build failed; Maven's errors are above"
  # Dated from the start, the jar is older than a source that was saved during the build.
  find_jar "$1" && touch -r "$started" "$jar"
}

# Leaves `jar` set to the module's jar, built from the present sources.
ensure_built() {
  if [[ -n ${BATON_GUEST:-} ]]; then
    find_jar "$1" || die "$1 is not built, and the guest cannot build: run scripts/softroce on the host"
  else
    with_build_lock build_if_stale "$1"
  fi
}
