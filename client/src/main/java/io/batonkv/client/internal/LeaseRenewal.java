package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.LeaseGrant;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Renews one link's {@link ReadLease}. The request reports the one-sided GETs that the node has not
 * seen, and the grant brings the region's layout.
 */
final class LeaseRenewal {
  /** Reads are reported with each renewal, or after so long without one. */
  private static final long REPORT_NS = SECONDS.toNanos(1);

  final ReadLease lease = new ReadLease();
  final ReadTally reads = new ReadTally();
  private final Timer lastReport = new Timer(this::reportLastReads);
  private final Loop loop;
  private final RequestWriter requests;
  private final RegionLayout layout;

  LeaseRenewal(Loop loop, RequestWriter requests, RegionLayout layout) {
    this.loop = loop;
    this.requests = requests;
    this.layout = layout;
  }

  void renewIfDue(long nowNs) {
    if (lease.startRenewal(nowNs)) {
      requests.askForLease(layout.version(), reads);
    }
  }

  /** Returns the version of the node's map. The node wants the key of one hit in {@code stride}. */
  long onGrant(long stride, ByteBuffer buffer, int offset, int length) throws ProtocolException {
    long mapVersion = lease.onGrant(buffer, offset, length);
    layout.learn(buffer, offset + LeaseGrant.BYTES, length - LeaseGrant.BYTES);
    reads.sampleOneIn((int) Math.max(0, Math.min(Integer.MAX_VALUE, stride)));
    loop.schedule(lastReport, loop.nowNs() + REPORT_NS);
    return mapVersion;
  }

  void onHit(long keyHash) {
    reads.count(1, 0);
    if (reads.offer(keyHash)) {
      lease.expedite();
    }
  }

  void onMiss() {
    reads.count(0, 1);
  }

  void close() {
    loop.cancel(lastReport);
  }

  private void reportLastReads() {
    if (!reads.isEmpty()) {
      lease.expedite();
      renewIfDue(loop.nowNs());
    } else if (lease.isHeld(loop.nowNs())) {
      loop.schedule(lastReport, loop.nowNs() + REPORT_NS);
    }
  }
}
