package io.batonkv.server.engine;

import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.RegionMemory;

/** Regions for tests, shaped as a node's is by default. */
public final class Regions {
  public static final Region.Shape SHAPE = NodeSettings.builder().build().regionShape();

  private Regions() {}

  public static Region allocate(long bytes) {
    return Region.in(new RegionMemory(Region.wholePages(bytes)), SHAPE);
  }
}
