package io.batonkv.transport.rdma;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Explains the commonest way for RDMA to fail on a new host: the limit on locked memory. */
final class LockedMemory {
  private static final Pattern LIMIT = Pattern.compile("Max locked memory\\s+(\\d+)");
  private static final Pattern PINNED_KIB = Pattern.compile("VmPin:\\s+(\\d+) kB");

  private LockedMemory() {}

  /** Adds the numbers and the fix to a failure to pin memory, if the limit is to blame. */
  static IOException explain(IOException failure, long bytes) {
    long limit = find(LIMIT, "/proc/self/limits");
    long needed = bytes + Math.max(0, find(PINNED_KIB, "/proc/self/status")) * 1024;
    if (limit < 0 || needed <= limit) {
      return failure;
    }
    return new IOException(
        String.format(
            Locale.ROOT,
            "RDMA needs at least %d bytes of locked memory, and the limit (ulimit -l) is %d bytes; raise"
                + " it with 'ulimit -l unlimited', LimitMEMLOCK=infinity in a systemd unit, or memlock"
                + " in /etc/security/limits.conf",
            needed,
            limit),
        failure);
  }

  /** Returns -1 where the number is absent or unlimited. */
  private static long find(Pattern pattern, String file) {
    try {
      Matcher matcher = pattern.matcher(Files.readString(Path.of(file)));
      return matcher.find() ? Long.parseLong(matcher.group(1)) : -1;
    } catch (IOException e) {
      return -1;
    }
  }
}
