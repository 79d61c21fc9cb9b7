package io.batonkv.transport.shm;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's side of {@link Spill}: it decides when a link gets a file, and when it loses it. */
final class NodeSpill extends Spill {
  private static final Logger LOG = LoggerFactory.getLogger(NodeSpill.class);

  /** After so many messages of the largest size in a row, the next may not fit in the ring. */
  private static final int RUN_TO_SPILL = 2;

  /** Makes a file of the same kind as the link's ring file. */
  interface FileMaker {
    NodeRingFile make() throws IOException;
  }

  private enum State {
    NONE,
    OFFERED,
    OPEN,
    /** The node has sent SPILL_END, and reads slots until the client's comes. */
    ENDING,
    /** The file could not be made or mapped, and no other is tried for one period. */
    BACKING_OFF
  }

  private final Loop loop;
  private final FileMaker maker;
  private final Semaphore permits;
  private final long periodNs;
  private @Nullable Timer timer;
  private State state = State.NONE;
  private int run;
  private boolean usedInPeriod;

  /**
   * @param permits one for each file that the node may still make
   * @param periodNs a file that is not needed for a whole period is given up
   */
  NodeSpill(Loop loop, FileMaker maker, Semaphore permits, long periodNs) {
    this.loop = loop;
    this.maker = maker;
    this.permits = permits;
    this.periodNs = periodNs;
  }

  @Override
  boolean canSend() {
    return state == State.OPEN;
  }

  @Override
  void onMessage(ShmLink link, int bytes) {
    run = bytes == Ring.MESSAGE_BYTES ? Math.min(run + 1, RUN_TO_SPILL) : 0;
    if (run == RUN_TO_SPILL) {
      usedInPeriod = true;
      if (state == State.NONE && permits.tryAcquire()) {
        offer(link);
      }
    }
  }

  @Override
  void onSignal(ShmLink link, Ring.Kind kind, ByteBuffer body) throws ProtocolException {
    if (kind == Ring.Kind.SPILL_ACCEPT && state == State.OFFERED) {
      file().onPeerHeard();
      startPeriod(link, State.OPEN);
    } else if (kind == Ring.Kind.SPILL_END && state == State.OFFERED) {
      close();
      startPeriod(link, State.BACKING_OFF);
    } else if (kind == Ring.Kind.SPILL_END && state == State.ENDING) {
      close();
    } else {
      throw unexpected(kind);
    }
  }

  @Override
  void close() {
    state = State.NONE;
    if (timer != null) {
      loop.cancel(timer);
    }
    if (detach()) {
      permits.release();
    }
  }

  private void offer(ShmLink link) {
    try {
      NodeRingFile made = maker.make();
      attach(link, made);
      state = State.OFFERED;
      link.signal(Ring.Kind.SPILL_OFFER, made.answer().encode());
    } catch (IOException e) {
      LOG.debug("no spill file for {}: {}", link.peer(), ShmFileNames.withheldFrom(e));
      permits.release();
      startPeriod(link, State.BACKING_OFF);
    }
  }

  private void startPeriod(ShmLink link, State next) {
    state = next;
    usedInPeriod = false;
    if (timer == null) {
      timer = new Timer(() -> endPeriod(link));
    }
    loop.schedule(timer, loop.nowNs() + periodNs);
  }

  private void endPeriod(ShmLink link) {
    if (state == State.BACKING_OFF) {
      state = State.NONE;
    } else if (usedInPeriod) {
      startPeriod(link, State.OPEN);
    } else {
      state = State.ENDING;
      link.signal(Ring.Kind.SPILL_END);
    }
  }
}
