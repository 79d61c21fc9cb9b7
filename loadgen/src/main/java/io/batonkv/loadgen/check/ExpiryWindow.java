package io.batonkv.loadgen.check;

/** An entry expires at one instant between these two, on the check's clock. */
record ExpiryWindow(long earliestNs, long latestNs) {
  static final ExpiryWindow NEVER = new ExpiryWindow(Long.MAX_VALUE, Long.MAX_VALUE);

  /** Of an entry that was written before an excerpt begins. */
  static final ExpiryWindow UNKNOWN = new ExpiryWindow(Long.MIN_VALUE, Long.MAX_VALUE);

  /** The time to live runs from the instant at which the write takes effect. */
  static ExpiryWindow of(HistoryOperation write) {
    TimeToLive ttl = write.request().ttl();
    if (ttl == null) {
      return NEVER;
    }
    long writtenByNs = write.deadlineNs();
    return new ExpiryWindow(
        write.startNs() + ttl.ns() - ttl.toleranceNs(),
        writtenByNs == Long.MAX_VALUE
            ? Long.MAX_VALUE
            : writtenByNs + ttl.ns() + ttl.toleranceNs());
  }

  /** Whether a read may say that the entry has an expiry, or that it has none. */
  boolean agreesWith(boolean expires) {
    return equals(UNKNOWN) || expires != equals(NEVER);
  }
}
