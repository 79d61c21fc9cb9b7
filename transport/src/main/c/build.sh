#!/bin/sh
# Compiles the native half of DiSNI. Maven runs it as: build.sh JDK-DIRECTORY LIBRARY-FILE
#
# A machine that lacks the tools gets one line that says so and status 0, since Baton still runs
# there without the rdma fabric. Any other failure is an error in the source, and fails the build.
set -eu

jdk=$1
library=$2
sources=$(dirname "$0")
cc=${CC:-cc}

skip() {
  rm -f "$library"
  echo "Building without the rdma fabric: $1"
  exit 0
}

has_header() {
  echo "#include <$1>" | $cc -E -x c - >/dev/null 2>&1
}

fix='To get it, install gcc, libibverbs-dev and librdmacm-dev, and build again.'
[ "$(uname -s)" = Linux ] || skip "it needs Linux."
$cc --version >/dev/null 2>&1 || skip "there is no C compiler ($cc). $fix"
[ -f "$jdk/include/jni.h" ] || skip "$jdk has no include/jni.h. To get it, build with a full JDK."
for header in infiniband/verbs.h rdma/rdma_cma.h; do
  has_header $header || skip "the header $header is missing. $fix"
done

if [ -f "$library" ] && [ -z "$(find "$sources" -newer "$library")" ]; then
  exit 0
fi
mkdir -p "$(dirname "$library")"
$cc -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -shared \
  -isystem "$jdk/include" -isystem "$jdk/include/linux" -Wl,-z,defs,-z,noexecstack \
  -o "$library" "$sources"/*.c -lrdmacm -libverbs -ldl
