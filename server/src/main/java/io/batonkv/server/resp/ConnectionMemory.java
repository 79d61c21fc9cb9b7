package io.batonkv.server.resp;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** The heap that a node's connections may fill with commands and replies. Any thread may use it. */
final class ConnectionMemory {
  /** What a connection may hold without asking. */
  private static final int OWN_BYTES = 48 << 10;

  private static final int STEP_BYTES = 32 << 10;

  private final long limitBytes;
  private final AtomicLong usedBytes = new AtomicLong();
  private final AtomicBoolean overdraftTaken = new AtomicBoolean();
  private volatile long wantedAtNs = Long.MIN_VALUE;

  ConnectionMemory(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** A connection is waiting for memory, through no fault of its client's. */
  void noteWanted(long nowNs) {
    wantedAtNs = nowNs;
  }

  boolean wasWantedSince(long timeNs) {
    return wantedAtNs >= timeNs;
  }

  /** One connection's part. One that needs more than there is goes on once it has all. */
  final class Share {
    private long bytes;
    private boolean overdrawn;

    /** Returns whether the connection may hold so many bytes in all. */
    boolean tryGrowTo(long heldBytes) {
      long more = shareOf(heldBytes) - bytes;
      while (more > 0) {
        long used = usedBytes.get();
        if (used + more > limitBytes) {
          return false;
        } else if (usedBytes.compareAndSet(used, used + more)) {
          bytes += more;
          break;
        }
      }
      return true;
    }

    /**
     * Returns whether it may hold more than its share. One connection at a time may, since those
     * that each hold some and need more would otherwise wait for each other for ever.
     */
    boolean tryOverdraw() {
      overdrawn = overdrawn || (bytes > 0 && overdraftTaken.compareAndSet(false, true));
      return overdrawn;
    }

    void shrinkTo(long heldBytes) {
      long spare = bytes - shareOf(heldBytes);
      if (overdrawn && spare >= 0) {
        overdrawn = false;
        overdraftTaken.set(false);
      }
      if (spare > 0) {
        usedBytes.addAndGet(-spare);
        bytes -= spare;
      }
    }

    boolean isEmpty() {
      return bytes == 0;
    }

    private long shareOf(long heldBytes) {
      return heldBytes <= OWN_BYTES
          ? 0
          : Math.min(limitBytes, (heldBytes - OWN_BYTES + STEP_BYTES) & -STEP_BYTES);
    }
  }
}
