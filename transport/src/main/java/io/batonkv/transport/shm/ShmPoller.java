package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Poller;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The links of one loop. It polls only the hot ones, so an idle link costs no time at all. */
final class ShmPoller implements Poller {
  /** This many looks at an empty ring cost about as much as being woken by its doorbell. */
  static final int PASSES_TO_COOL = 4096;

  /** A pass counts as so many if a look in it was a system call. */
  private static final int COSTLY_PASS = 64;

  /** So few slow no pass down, and stay hot for as long as the loop is awake. */
  private static final int FEW_LINKS = 4;

  final LoopThread thread;
  final ShmReads reads;

  /** The private copy of the message that is being delivered. */
  final ByteBuffer message = ByteBuffer.allocate(Ring.MESSAGE_BYTES).order(LITTLE_ENDIAN);

  /** For {@link UnmappedRings}. */
  final ByteBuffer staging = ByteBuffer.allocate(UnmappedRings.STAGING_BYTES).order(LITTLE_ENDIAN);

  final ByteBuffer bellBytes = ByteBuffer.allocate(256);

  private final Set<ShmLink> links = new HashSet<>();
  private final List<ShmLink> hot = new ArrayList<>();
  private boolean polled;
  private int passes;

  /** May be made on any thread. */
  ShmPoller(LoopThread thread) {
    this.thread = thread;
    reads = new ShmReads(thread.loop().buffers());
  }

  void add(ShmLink link) {
    links.add(link);
    if (!polled) {
      polled = true;
      thread.add(this);
    }
  }

  /** If it is hot, it leaves that list at the next cooling, since a poll may be under way. */
  void remove(ShmLink link) {
    links.remove(link);
  }

  void watch(ShmLink link) {
    hot.add(link);
  }

  @Override
  public int poll() {
    int work = 0;
    boolean costly = false;
    for (int i = 0; i < hot.size(); i++) {
      ShmLink link = hot.get(i);
      work += link.poll();
      costly |= link.costly;
    }
    passes += costly ? COSTLY_PASS : 1;
    if (passes >= PASSES_TO_COOL) {
      passes = 0;
      if (costly || hot.size() > FEW_LINKS) {
        cool(true);
      }
    }
    return work + reads.complete();
  }

  @Override
  public void beforeSleep() {
    if (!hot.isEmpty()) {
      cool(false);
    }
  }

  /** A peer must find a link's file left by the time it sees the socket end. */
  @Override
  public void beforeEnd() {
    List.copyOf(links).forEach(ShmLink::close);
  }

  /** Closes every link. May be called from any thread. */
  void close() {
    thread.await(
        () -> {
          beforeEnd();
          hot.clear();
          thread.remove(this);
          polled = false;
        });
  }

  private void cool(boolean sparingUsed) {
    int count = hot.size();
    for (int i = 0; i < count; i++) {
      hot.get(i).beginCooling(sparingUsed);
    }
    // Orders the stores of the sleep words before the last look at the rings.
    VarHandle.fullFence();
    int kept = 0;
    for (int i = 0; i < count; i++) {
      ShmLink link = hot.get(i);
      if (!link.finishCooling()) {
        hot.set(kept++, link);
      }
    }
    while (count > kept) {
      hot.remove(--count);
    }
  }
}
