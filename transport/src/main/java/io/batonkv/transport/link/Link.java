package io.batonkv.transport.link;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A reliable, ordered connection that carries messages of bounded size.
 *
 * <p>No method calls back into the listener: whatever happens is reported later, by the loop. After
 * a failure or {@link #close}, posts are refused or dropped.
 */
public interface Link {
  int MAX_RAILS = 16;

  /** What happens on a link. */
  interface Listener {
    /** The bytes are little-endian and valid during the call; its receive is then posted again. */
    void onMessage(ByteBuffer buffer, int offset, int length);

    /** Something that the link refused for lack of room is worth trying again. */
    void onWritable();

    /** The link has ended, other than by {@link Link#close}. Nothing follows. */
    void onClosed(IOException cause);
  }

  /** Begins delivery. What has come by then is delivered later, and so is the end of the link. */
  void start(Listener listener);

  /** Takes only what the limit allows, if the fabric can leave messages with their sender. */
  default void limitIntake(IntakeLimit intake) {}

  /** The limit allows more bytes again. */
  default void resumeIntake() {}

  /** Bytes that were flushed, and that it keeps on the heap until the peer takes them. */
  default int unsentBytes() {
    return 0;
  }

  /** The size of the largest message. */
  int messageBytes();

  /** How many receives each side keeps posted: the most messages that may be on their way to it. */
  int receives();

  /**
   * Returns a little-endian buffer with room for {@code bytes} at its position, or null for
   * back-pressure. The caller puts exactly that many and calls {@link #send} at once.
   */
  @Nullable ByteBuffer claim(int bytes);

  /** Posts the claimed message. */
  void send();

  /** Hands everything posted to the device. A caller that has posted flushes before it returns. */
  void flush();

  /** READs of the region, or null at an end that has none. */
  @Nullable OneSided oneSided();

  /** READs and WRITEs of lent memory, or null on a fabric that has no NIC to do them. */
  default @Nullable Transfers transfers() {
    return oneSided() instanceof Transfers transfers ? transfers : null;
  }

  /** The way to send the peer datagrams, or null unless both ends have one. */
  default @Nullable DatagramPath datagrams() {
    return null;
  }

  /** Which of the node's rails it runs on. Both ends give the same number. */
  default int rail() {
    return 0;
  }

  /** The name of its fabric, for operators. */
  default String fabric() {
    return "simulated";
  }

  /** The other end's address, for logs and errors. */
  String peer();

  /** Ends it as a fault would, so that its listener hears of that. Harmless once it has ended. */
  default void fail(IOException cause) {
    throw new UnsupportedOperationException("a link on " + fabric() + " has no login to revoke");
  }

  void close();
}
