package io.batonkv.transport.rpc;

import io.batonkv.transport.link.Link;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A link's messages and the credits that pay for them: a SEND is posted only against a receive
 * known to be waiting.
 *
 * <pre>
 *  0      1       2         4
 *  | kind | flags | credits | body ...
 * </pre>
 *
 * <p>Every message returns all the credits that its sender owes. Data leaves two credits unspent
 * and control one, so control never waits behind data, and the last credit is always free to carry
 * credits back. Hence the two sides cannot both run out.
 *
 * <p>Credits come back whether or not the bytes were wanted. A receiver that cannot keep up sets
 * the pause flag instead, which stops data and leaves control flowing.
 */
final class CreditedLink {
  static final int HEADER_BYTES = 4;

  /** No body: returns credits, or lifts a pause. */
  static final byte EMPTY = 0;

  /** The next bytes of the stream of frames. */
  static final byte DATA = 1;

  // The steps of a bulk transfer; see BulkTransfer.
  static final byte PULL = 2;
  static final byte PULLED = 3;
  static final byte WANT_BUFFER = 4;
  static final byte BUFFER = 5;
  static final byte WROTE = 6;

  /** The state of the channel's {@link ControlStream}. */
  static final byte CONTROL = 7;

  private static final byte PAUSE_FLAG = 1;

  private static final int KEPT_FROM_DATA = 2;
  private static final int KEPT_FROM_CONTROL = 1;

  private final Link link;
  private final int receives;
  private final int creditBatch;
  private int credits;
  private int owed;
  private boolean pausing;
  private boolean peerToldToPause;
  private boolean pausedByPeer;

  /** {@code creditBatch} owed credits are returned even if there is nothing else to send. */
  CreditedLink(Link link, int creditBatch) {
    this.creditBatch = creditBatch;
    this.link = link;
    receives = link.receives();
    credits = receives;
  }

  int maxBodyBytes() {
    return link.messageBytes() - HEADER_BYTES;
  }

  /** The most data that can still arrive from a peer that honours a pause. */
  int windowBytes() {
    return receives * link.messageBytes();
  }

  void pause(boolean pausing) {
    this.pausing = pausing;
  }

  boolean isPausing() {
    return pausing;
  }

  boolean isPausedByPeer() {
    return pausedByPeer;
  }

  boolean hasControlCredit() {
    return credits > KEPT_FROM_CONTROL;
  }

  /** Starts a message whose body the caller puts before {@link #send}; null if it must wait. */
  @Nullable ByteBuffer claim(byte kind, int bodyBytes) {
    return claim(kind, bodyBytes, kind == DATA ? KEPT_FROM_DATA : KEPT_FROM_CONTROL);
  }

  void send() {
    link.send();
  }

  /** Sends a message with no body, if it can. */
  boolean signal(byte kind) {
    if (claim(kind, 0) == null) {
      return false;
    }
    send();
    return true;
  }

  /** Whether the peer waits for credits, or for the end of a pause, that no message has carried. */
  private boolean owesMessage() {
    return owesCredits() || (peerToldToPause && !pausing);
  }

  void flush() {
    if (owesMessage() && claim(EMPTY, 0, owesCredits() ? 0 : KEPT_FROM_CONTROL) != null) {
      send();
    }
    link.flush();
  }

  /** Accounts for a message that has arrived, and returns its kind. */
  byte accept(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    if (length < HEADER_BYTES) {
      throw new ProtocolException("a message of " + length + " bytes, shorter than its header");
    }
    credits += Short.toUnsignedInt(buffer.getShort(offset + 2));
    if (credits > receives) {
      throw new ProtocolException("more credits returned than were spent");
    }
    if (++owed > receives) {
      throw new ProtocolException("a message sent without a credit");
    }
    pausedByPeer = (buffer.get(offset + 1) & PAUSE_FLAG) != 0;
    return buffer.get(offset);
  }

  private boolean owesCredits() {
    return owed >= creditBatch;
  }

  private @Nullable ByteBuffer claim(byte kind, int bodyBytes, int kept) {
    ByteBuffer message = credits > kept ? link.claim(HEADER_BYTES + bodyBytes) : null;
    if (message != null) {
      message.put(kind).put(pausing ? PAUSE_FLAG : 0).putShort((short) owed);
      credits--;
      owed = 0;
      peerToldToPause = pausing;
    }
    return message;
  }
}
