package io.batonkv.transport.shm;

import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How each end of a link wakes the other: one byte on the socket, sent only to an end that has
 * stopped polling. Such an end says so in its <i>sleep word</i>, which is zero while it polls and
 * otherwise a new number each time, so that each sleep costs one byte.
 *
 * <p>An end stores its sleep word, fences, and looks at the rings again. Its peer stores to the
 * rings, fences, and looks at that word. So at least one of the two sees the other. A word that is
 * seen half changed is still being stored, so its end has yet to look again.
 */
final class Doorbell {
  private static final Logger LOG = LoggerFactory.getLogger(Doorbell.class);
  private static final long AWAKE = 0;

  private final RingMemory file;
  private final SocketChannel socket;
  private final ByteBuffer scratch;
  private final int sleepAt;
  private final int peersSleepAt;
  private long sleeps;
  private long lastRungSleep;

  Doorbell(RingMemory file, RingFile.End end, SocketChannel socket, ByteBuffer scratch) {
    this.file = file;
    this.socket = socket;
    this.scratch = scratch;
    sleepAt = end.sleepAt;
    peersSleepAt = end.other().sleepAt;
  }

  /** The caller must then make a full fence, and look at the rings again. */
  void arm() {
    file.store(sleepAt, ++sleeps);
  }

  /** Needs no order: a peer that sees it late only rings in vain. */
  void disarm() {
    file.store(sleepAt, AWAKE);
  }

  /** Follows any store that the peer may be waiting for. */
  void ringIfArmed() {
    // Orders that store before the load of the peer's sleep word.
    VarHandle.fullFence();
    long sleep = file.load(peersSleepAt);
    if (sleep != AWAKE && sleep != lastRungSleep) {
      lastRungSleep = sleep;
      ring();
    }
  }

  /** A socket too full for the byte already holds some that will wake the peer. */
  void ring() {
    try {
      socket.write(scratch.clear().limit(1).put(0, (byte) 0));
    } catch (IOException e) {
      LOG.debug("a peer has gone, as reading its socket will show", e);
    }
  }

  /** Takes the bytes that have come. Returns false if the peer has gone. */
  boolean answer() {
    try {
      return socket.read(scratch.clear()) >= 0;
    } catch (IOException reset) {
      // It closed with a byte unread, which is as orderly an end as any.
      return false;
    }
  }
}
