package io.batonkv.loadgen.load;

/** What a driver puts load on: its clients, numbered from 0, of Baton or of another store. */
public interface LoadTarget {
  int clients();

  /** The listener runs on the loop once for each operation, never before its start has returned. */
  TargetCall newExchange(Runnable listener);

  /** Whether answers carry versions, without which a stale read cannot be told. */
  boolean hasVersions();

  /** The totals since the clients were made. */
  Counters counters();

  /** GETs that were answered, those of them that needed no RPC, and the READs that they took. */
  record Counters(long gets, long oneSidedGets, long reads, long readBytes) {}
}
