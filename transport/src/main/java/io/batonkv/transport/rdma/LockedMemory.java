package io.batonkv.transport.rdma;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The limit on locked memory, which is the commonest way for RDMA to fail on a new host. */
final class LockedMemory {
  private static final Pattern LIMIT = Pattern.compile("Max locked memory\\s+(\\d+)");
  private static final Pattern PINNED_KIB = Pattern.compile("VmPin:\\s+(\\d+) kB");

  private static final Pattern CAPABILITIES = Pattern.compile("CapEff:\\s+(\\p{XDigit}+)");
  private static final int CAP_IPC_LOCK = 14;

  /** A capability lifts the limit only in the first user namespace, which maps every id. */
  private static final Pattern ALL_IDS = Pattern.compile(" (4294967295)");

  private static final String CURE =
      "raise it with 'ulimit -l unlimited', LimitMEMLOCK=infinity in a systemd unit, or memlock in"
          + " /etc/security/limits.conf";

  /** A growing region leaves links this much of the limit, or half of a small one. */
  private static final long KEPT_FOR_LINKS_BYTES = 256 << 20;

  private LockedMemory() {}

  /** Adds the numbers and the fix to a failure to pin memory, if the limit is to blame. */
  static IOException explain(IOException failure, long bytes) {
    long limit = limit();
    long needed = pinned() + bytes;
    if (limit < 0 || needed <= limit) {
      return failure;
    }
    return new IOException(
        String.format(
            Locale.ROOT,
            "RDMA needs at least %d bytes of locked memory, and the limit (ulimit -l) is %d bytes; %s",
            needed,
            limit,
            CURE),
        failure);
  }

  /** Fails if a region of {@code size} bytes, by pinning {@code more}, could keep new links out. */
  static void requireRoomToGrow(long size, long more) throws IOException {
    long limit = limit();
    if (limit < 0 || mayLockAnyAmount()) {
      return;
    }
    long pinned = pinned();
    long kept = keptForLinks(limit);
    if (pinned + more > limit - kept) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "the region cannot grow from %d to %d bytes: %d bytes of memory are locked, %d more"
                  + " are kept for links, and the limit (ulimit -l) is %d bytes; %s",
              size,
              size + more,
              pinned,
              kept,
              limit,
              CURE));
    }
  }

  /**
   * Fails if datagrams, by pinning {@code more}, would take over half of what is kept for links.
   */
  static void requireRoomForDatagrams(long more) throws IOException {
    long limit = limit();
    if (limit < 0 || mayLockAnyAmount()) {
      return;
    }
    long pinned = pinned();
    long kept = keptForLinks(limit) / 2;
    if (pinned + more > limit - kept) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "they need %d more bytes of locked memory: %d bytes are locked, %d more are kept for"
                  + " links, and the limit (ulimit -l) is %d bytes; %s",
              more,
              pinned,
              kept,
              limit,
              CURE));
    }
  }

  private static long keptForLinks(long limit) {
    return Math.min(limit / 2, KEPT_FOR_LINKS_BYTES);
  }

  private static boolean mayLockAnyAmount() {
    return (find(CAPABILITIES, "/proc/self/status", 16) >> CAP_IPC_LOCK & 1) != 0
        && find(ALL_IDS, "/proc/self/uid_map", 10) > 0;
  }

  private static long limit() {
    return find(LIMIT, "/proc/self/limits", 10);
  }

  private static long pinned() {
    return Math.max(0, find(PINNED_KIB, "/proc/self/status", 10)) * 1024;
  }

  /** Returns -1 where the number is absent or unlimited. */
  private static long find(Pattern pattern, String file, int radix) {
    try {
      Matcher matcher = pattern.matcher(Files.readString(Path.of(file)));
      return matcher.find() ? Long.parseLong(matcher.group(1), radix) : -1;
    } catch (IOException e) {
      return -1;
    }
  }
}
