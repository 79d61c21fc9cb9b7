package io.batonkv.server.crash;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/**
 * What one key may hold, given that it has one writer. A read must see a write no older than any
 * that was acknowledged, or seen by another read, before it began; and each write has one version,
 * higher than those before it.
 */
final class ExpectedValue {
  static final long NO_VERSION = 0;

  /** Links point forward only, so a write is garbage once no read may see it. */
  static final class Write {
    private final long number;
    private final byte[] value;
    private final long versionBefore;
    private long version = NO_VERSION;
    private Write next;

    private Write(long number, byte[] value, long versionBefore) {
      this.number = number;
      this.value = value;
      this.versionBefore = versionBefore;
    }

    private boolean admits(long seenVersion) {
      return version == NO_VERSION ? seenVersion > versionBefore : seenVersion == version;
    }

    @Override
    public String toString() {
      return "write " + number + " (" + describe(value, version) + ")";
    }
  }

  final String name;
  final byte[] key;

  /** Its successor, if it has one, is in flight or has an unknown outcome. */
  private Write acknowledged = new Write(0, null, NO_VERSION);

  private Write oldestVisible = acknowledged;

  ExpectedValue(String name) {
    this.name = name;
    key = name.getBytes(UTF_8);
  }

  /** The acknowledged value, or null if the key is absent. */
  synchronized byte[] value() {
    return acknowledged.value;
  }

  synchronized long version() {
    return acknowledged.version;
  }

  /** Null is a delete. A write that is neither acknowledged nor refused must be the key's last. */
  synchronized void beginWrite(byte[] value) {
    if (acknowledged.next != null) {
      throw new IllegalStateException(name + " has a write that may yet take effect");
    }
    long highest = Math.max(acknowledged.version, acknowledged.versionBefore);
    acknowledged.next = new Write(acknowledged.number + 1, value, highest);
  }

  /** Deletes and increments are acknowledged with {@link #NO_VERSION}. */
  synchronized void acknowledge(long version) {
    Write write = acknowledged.next;
    if (version != NO_VERSION) {
      if (!write.admits(version)) {
        throw fault(
            "wrong version", write + " follows " + write.versionBefore + " and got " + version);
      }
      write.version = version;
    }
    acknowledged = write;
    oldestVisible = write;
  }

  /** The client has promised that the write did not happen. */
  synchronized void refuse() {
    if (oldestVisible != acknowledged) {
      throw fault("refused write", oldestVisible + " was read");
    }
    acknowledged.next = null;
  }

  /** Returns what {@link #endRead} needs. */
  synchronized Write beginRead() {
    return oldestVisible;
  }

  synchronized void endRead(Write oldest, byte[] value, long version) {
    for (Write write = oldest; write != null; write = write.next) {
      if (Arrays.equals(value, write.value) && (value == null || write.admits(version))) {
        write.version = version;
        if (write.number > oldestVisible.number) {
          oldestVisible = write;
        }
        return;
      }
    }
    throw fault(
        nameOfMisread(oldest, value, version),
        "read %s, but expected from %s to %s"
            .formatted(
                describe(value, version),
                oldest,
                acknowledged.next == null ? acknowledged : acknowledged.next));
  }

  AssertionError fault(String kind, String detail) {
    return new AssertionError(kind + ": " + name + ": " + detail);
  }

  private static String nameOfMisread(Write oldest, byte[] value, long version) {
    if (value == null) {
      return "lost write";
    }
    if (version <= oldest.versionBefore || version < oldest.version) {
      return oldest.value == null ? "revived key" : "lost write";
    }
    return Arrays.equals(value, oldest.value) ? "wrong version" : "wrong value";
  }

  private static String describe(byte[] value, long version) {
    return value == null ? "nothing" : value.length + " B at version " + version;
  }
}
