# shellcheck shell=bash
# Tries a release as its users will. The caller sets `archive` and `version`. Needs base.sh and build.sh.

: "${root:?}" "${java:?}"
port=${PORT:-17400}
nodes=127.0.0.1:$port
example=$root/target/release/example
example_class_path="$example/target/classes:$example/target/dependency/*"
as_user=()
((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# expect PATTERN COMMAND... It must succeed, print the pattern and warn of nothing.
expect() {
  local output
  output=$("${@:2}" 2>&1) || die "'${*:2}' failed: $output"
  [[ $output =~ $1 ]] || die "'${*:2}' did not print '$1': $output"
  # SLF4J's notice is for an application that has no logging, as the example has not.
  ! grep -v '^SLF4J(W)' <<<"$output" | grep -E 'WARN|Exception[: ]' || die "'${*:2}' warned"
}

# refusal COMMAND... succeeds if the command exits with 3.
refusal() {
  "$@"
  (($? == 3))
}

user() { "${as_user[@]}" env PATH="$scratch/links:/usr/bin:/bin" JAVA_HOME="$jdk" "$@"; }

# The commands are reached through symbolic links, in a path that has a space.
unpack() {
  scratch=$(mktemp -d -t 'baton release.XXXXXX')
  home=$scratch/baton-${version:?}
  tar --extract --file "${archive:?}" --directory "$scratch"
  mkdir "$scratch/links"
  ln -s "$home"/bin/* "$scratch/links"
  chmod 755 "$scratch" "$scratch/links"
}

# install_from_archive FLAG... does as docs/install.md says, away from Baton's own project.
install_from_archive() {
  local pom file
  for pom in "$home"/lib/baton-*.pom; do
    file=${pom%.pom}.jar
    [[ -f $file ]] || file=$pom
    maven_quietly "$@" -Dbaton.version="$version" --file "$example" \
      install:install-file -Dfile="$file" -DpomFile="$pom" || return
  done
}

build_example() {
  local repository=$root/target/release-repository
  local client=$repository/io/batonkv/baton-client/$version/baton-client-$version
  local flags=(-Dmaven.repo.local="$repository" -Dmaven.test.skip=true)
  rm -rf "$repository/io/batonkv"
  cp -r "$root/scripts/dist/example" "$example"
  with_build_lock maven_quietly "${flags[@]}" -Prelease --projects client --also-make install ||
    die "cannot install the client"
  expect io/batonkv/client/BatonClient.java "${java%java}jar" --list --file "$client-sources.jar"
  expect io/batonkv/client/BatonClient.html "${java%java}jar" --list --file "$client-javadoc.jar"
  rm -rf "$repository/io/batonkv"
  install_from_archive "${flags[@]}" || die "cannot install the archive's jars"
  maven_quietly "${flags[@]}" -Dbaton.version="$version" --file "$example" \
    compile dependency:copy-dependencies || die "the example does not build"
  expect '^baton-client[^ ]* baton-protocol[^ ]* baton-transport[^ ]* disni[^ ]* jspecify[^ ]* slf4j-api[^ ]*$' \
    xargs -a <(ls "$example/target/dependency")
}

# complete_words COMMAND WORD... prints what Tab offers for the last.
complete_words() {
  # shellcheck disable=SC2016  # They are the inner shell's variables.
  bash -c 'source "$0/$1"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
    "_complete_$1" 2>/dev/null; echo "${COMPREPLY[*]}"' "$home/share/bash-completion/completions" "$@"
}

# A runtime that is only described, for the launcher to refuse.
fake_java() {
  mkdir -p "$scratch/fake/bin"
  install /bin/false "$scratch/fake/bin/java"
  printf 'JAVA_VERSION="%s"\nMODULES="%s"\n' "$1" "$2" >"$scratch/fake/release"
}

check_files() {
  local baton=(refusal env JAVA_HOME="$scratch/fake" "$home/bin/baton" server)
  expect '^--max-data$' complete_words baton server --max-d
  expect '^--workload$' complete_words baton-loadgen run --workl
  expect 'there is no bin/java' "${baton[@]}"
  fake_java 1.8.0_402 jdk.compiler
  expect 'Java 8, which is too old' "${baton[@]}"
  fake_java 17.0.1 java.base
  expect 'only a JRE' "${baton[@]}"
  if has systemd-analyze; then
    sed "s|^ExecStart=/opt/baton/bin/baton|ExecStart=\"$home/bin/baton\"|" "$home/etc/baton.service" \
      >"$scratch/baton.service"
    expect '^$' systemd-analyze verify "$scratch/baton.service"
  fi
}

start_cluster() {
  local line
  rm -f "$scratch/stdout"
  mkfifo "$scratch/stdout"
  "${as_user[@]}" env JAVA_HOME="$jdk" "$scratch/links/baton-local-cluster" --port "$port" \
    >"$scratch/stdout" 2>"$scratch/stderr" &
  cluster=$!
  read -r line <"$scratch/stdout" || die "the cluster did not start: $(<"$scratch/stderr")"
  say "$line"
}

stop_cluster() {
  [[ -n ${cluster:-} ]] || return 0
  kill "$cluster"
  wait "$cluster"
  cluster=
}

logs_of_cluster() {
  cat "$scratch/stderr"
  sed -n 's/.* logs to //p' "$scratch/stderr" | xargs -d '\n' cat
}

check_cluster() {
  local fabric mix ycsb=(user baton-loadgen ycsb -threads 4 -p dataintegrity=true -p baton.nodes="$nodes")
  start_cluster
  expect '' user baton put greeting hello --nodes "$nodes"
  expect '^hello$' user baton get greeting --nodes "$nodes"
  expect '"healthy": true' user baton cluster status --json --nodes "$nodes"
  expect ' 0 failures' user baton-loadgen run --nodes "$nodes" --keys 1000 --warmup 0 --duration 1s --verify
  expect 'INSERT., Return=OK, 1000' "${ycsb[@]}" --workload a -load
  for mix in a b c f d; do expect 'VERIFY., Return=OK' "${ycsb[@]}" --workload $mix -t; done
  for fabric in tcp shm; do
    expect "$fabric\$" "$jdk/bin/java" -cp "$example_class_path" example.Example "$nodes" $fabric
  done
  expect 'shm$' "$jdk/bin/java" --module-path "$example/target/dependency" \
    --add-modules io.batonkv.client,org.slf4j -cp "$example/target/classes" example.Example "$nodes" shm
  expect 'baton ready' logs_of_cluster
  stop_cluster
  expect 'cannot connect' refusal user baton get greeting --nodes "$nodes"
}

# One boot for all the JDKs. The node is the archive's, with its sample settings.
check_rdma() {
  local jdk steps staged=$root/target/release/baton-$version
  steps=$(printf '%q ' "$staged/bin/baton" server --config "$staged/etc/baton.properties" \
    --data-dir /tmp/data --region-size 16m --fabrics rdma,tcp)
  steps+=' >/tmp/out & until grep -qs ready /tmp/out; do kill -0 $! || exit 3; sleep 1; done'
  for jdk in "$@"; do
    steps+=" && $(printf '%q ' "$jdk/bin/java" --add-exports java.base/sun.nio.ch=ALL-UNNAMED \
      -cp "$example_class_path" example.Example 127.0.0.1:7400 rdma)"
  done
  (cd "$root" && scripts/softroce "$steps") || die "the example failed on rdma"
}

# check_release [JDK...]
check_release() {
  local jdk
  (($# > 0)) || set -- "$(dirname "$(dirname "$(readlink -f "$(command -v "$java")")")")"
  unpack
  trap 'stop_cluster; rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  check_files
  build_example
  for jdk in "$@"; do
    say "checking on $jdk"
    check_cluster
  done
  [[ ${RDMA:-} == off ]] || check_rdma "$@"
  say "the release works"
}
