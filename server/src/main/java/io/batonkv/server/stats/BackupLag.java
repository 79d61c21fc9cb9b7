package io.batonkv.server.stats;

import java.util.concurrent.atomic.AtomicLong;

/** How far another node lags, as the backup of this node's shards. All workers share it. */
public final class BackupLag {
  private final String address;
  private final TimeHistogram time = new TimeHistogram();
  private final AtomicLong behind = new AtomicLong();

  /** The replication streams that report here. The lock of the {@link NodeStats} guards it. */
  int streams;

  BackupLag(String address) {
    this.address = address;
  }

  public String address() {
    return address;
  }

  /** From the sending of each batch of changes until the backup says that it has logged them. */
  public TimeHistogram time() {
    return time;
  }

  /** The changes that it has yet to acknowledge, whether or not they have been sent. */
  public long behind() {
    return behind.get();
  }

  public void addBehind(long changes) {
    behind.addAndGet(changes);
  }
}
