package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;

/** Tells a region of one loop's links that can READ it, so that it caches only while it is read. */
public final class Readers {
  /** Outlasts the restart of an application, whose next GETs then still find their entries. */
  static final long GRACE_NS = SECONDS.toNanos(30);

  private final Region region;
  private final Loop loop;
  private final Timer grace = new Timer(this::onGraceOver);
  private long latestDeparture;

  public Readers(Region region, Loop loop) {
    this.region = region;
    this.loop = loop;
  }

  public void add() {
    region.onReader();
  }

  public void remove() {
    latestDeparture = region.onReaderGone();
    loop.schedule(grace, loop.nowNs() + GRACE_NS);
  }

  private void onGraceOver() {
    region.lieDormantIfUnreadSince(latestDeparture);
  }
}
