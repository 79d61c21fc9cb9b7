package io.batonkv.transport.shm;

import static java.util.Objects.requireNonNull;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One end's use of a <i>spill file</i>, which a link has only while it carries large values. With
 * the rings alone, a value of 1 MiB would make each end wait for the other some twenty times.
 *
 * <pre>
 *  0                       4 KiB                   4 KiB + 1 MiB
 *  | as in a ring file     | 64 slots to the node  | 64 slots to the client |
 * </pre>
 *
 * <p>A message of the largest size goes into the next slot, and the ring carries only its header,
 * so all messages stay in one order. There is a slot for each credit, so a sender that keeps to its
 * credits overwrites nothing that is unread. One that does not spoils only its own messages.
 *
 * <pre>
 *  node:   SPILL_OFFER                 SPILL_END, once the file is idle
 *  client:             SPILL_ACCEPT              SPILL_END
 * </pre>
 *
 * <p>No end uses a slot after its own SPILL_END. A client that cannot map the file answers the
 * offer with SPILL_END, and the link goes on with its rings.
 */
abstract class Spill {
  static final int SLOTS = ShmLink.RECEIVES;
  private static final int DIRECTION_BYTES = SLOTS * Ring.MESSAGE_BYTES;
  static final int FILE_BYTES = RingFile.RINGS_AT + 2 * DIRECTION_BYTES;

  private @Nullable RingFileHandle file;
  private @Nullable RingMemory memory;
  private int nextSendSlot;
  private int nextReceiveSlot;

  /** Whether a message of the largest size may go through a slot. */
  abstract boolean canSend();

  /** Hears of each message that the link has sent or received. May send a signal. */
  abstract void onMessage(ShmLink link, int bytes);

  /** Handles one of the peer's three signals. */
  abstract void onSignal(ShmLink link, Ring.Kind kind, ByteBuffer body) throws ProtocolException;

  /** The link has ended. */
  abstract void close();

  /** Where the caller puts the next message, before it calls {@link #send}. */
  final ByteBuffer claim() {
    return requireNonNull(memory).claim(slotAt(file().end(), nextSendSlot), Ring.MESSAGE_BYTES);
  }

  /** The store of the message's header, which follows, orders the slot's bytes before it. */
  final void send() {
    nextSendSlot = (nextSendSlot + 1) % SLOTS;
    requireNonNull(memory).storeClaimed();
  }

  /** Copies the message whose header has arrived to the start of a buffer. */
  final void take(ByteBuffer into) throws ProtocolException {
    if (memory == null) {
      throw unexpected(Ring.Kind.SPILLED);
    }
    int at = slotAt(file().end().other(), nextReceiveSlot);
    nextReceiveSlot = (nextReceiveSlot + 1) % SLOTS;
    memory.copyOut(at, into, Ring.MESSAGE_BYTES);
  }

  final void attach(ShmLink link, RingFileHandle attached) {
    assert file == null : "a link has one spill file at a time";
    file = attached;
    memory = attached.rings(link);
    nextSendSlot = 0;
    nextReceiveSlot = 0;
  }

  /** Releases the file, and returns whether there was one. */
  final boolean detach() {
    if (file == null) {
      return false;
    }
    file.release();
    file = null;
    memory = null;
    return true;
  }

  final boolean isAttached() {
    return file != null;
  }

  final RingFileHandle file() {
    return requireNonNull(file);
  }

  static ProtocolException unexpected(Ring.Kind kind) {
    return new ProtocolException("an unexpected " + kind + " in its ring");
  }

  private static int slotAt(RingFile.End sender, int slot) {
    int directionAt = sender == RingFile.End.CLIENT ? 0 : DIRECTION_BYTES;
    return RingFile.RINGS_AT + directionAt + slot * Ring.MESSAGE_BYTES;
  }
}
