package io.batonkv.server.table;

import io.batonkv.transport.link.RegionMemory;

/** Regions and tables for tests, shaped as a node's are by default. */
public final class Tables {
  private Tables() {}

  public static Region region(long limit, int workers, long nonce) {
    return new Region(new RegionMemory(limit), Region.Shape.DEFAULT, workers, nonce);
  }

  /** A table for every shard, in a region of its own. */
  public static Table create(long limit) {
    return new Table(region(limit, 1, 1), 0);
  }

  public static Table create() {
    return create(4 << 20);
  }
}
