package io.batonkv.transport.link;

import java.nio.ByteBuffer;

/**
 * Lets a listener limit how much its {@link Link} takes from the peer. What it does not take stays
 * in the socket or the ring.
 */
public interface IntakeLimit {
  /** A message that comes in pieces has at least this many bytes in the first. */
  int FIRST_PIECE_BYTES = 256;

  /**
   * How many more bytes it wants now; a ring may exceed that by one message. After a zero the link
   * waits for {@link Link#resumeIntake}.
   */
  int wantedBytes();

  /** More of the message that the listener was last given, valid during the call. */
  void onRest(ByteBuffer buffer, int offset, int length);
}
