package io.batonkv.transport.rpc;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The client's side of {@link BulkTransfer}: it lends memory, and has it back on the node's word.
 */
final class BulkLender implements BulkTransfer {
  private final Transfers memory;
  private final CreditedLink messages;
  private final ByteQueue outbox;
  private final FrameDecoder decoder;
  private @Nullable Slice outgoing;
  private @Nullable Slice incoming;
  private int lentBytes;

  /**
   * What is left of the frames that were queued when the outgoing slice was taken. It is kept for
   * them: the node holds buffer space meanwhile, which should not wait behind this side's other
   * links.
   */
  private int runBytes;

  private boolean bufferWanted;

  BulkLender(Transfers memory, CreditedLink messages, ByteQueue outbox, FrameDecoder decoder) {
    this.memory = memory;
    this.messages = messages;
    this.outbox = outbox;
    this.decoder = decoder;
  }

  @Override
  public boolean advance(boolean maySendData) {
    if (bufferWanted) {
      incoming = borrow();
      if (incoming != null && !lend(CreditedLink.BUFFER, incoming, OneSided.MAX_BYTES)) {
        memory.release(incoming);
        incoming = null;
      }
      bufferWanted = incoming == null;
    }
    if (lentBytes == 0) {
      offer(maySendData && outbox.size() >= THRESHOLD_BYTES);
    }
    return lentBytes > 0 || outbox.size() >= THRESHOLD_BYTES;
  }

  @Override
  public void onMessage(byte kind, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (kind == CreditedLink.PULLED && length == Integer.BYTES && lentBytes > 0) {
      int taken = buffer.getInt(offset);
      if (taken < 0 || taken > lentBytes) {
        throw new ProtocolException("word that " + taken + " bytes were pulled, of " + lentBytes);
      }
      outbox.skip(taken);
      runBytes -= taken;
      lentBytes = 0;
      if (runBytes <= 0) {
        releaseOutgoing();
      }
    } else if (kind == CreditedLink.WANT_BUFFER && length == 0 && incoming == null) {
      bufferWanted = true;
    } else if (kind == CreditedLink.WROTE && length == Integer.BYTES && incoming != null) {
      Slice written = incoming;
      incoming = null;
      try {
        decoder.accept(written.bytes(), 0, BulkTransfer.checkedLength(buffer.getInt(offset)));
      } finally {
        memory.release(written);
      }
    } else {
      throw BulkTransfer.unexpected(kind, length);
    }
  }

  @Override
  public int lentBytes() {
    return lentBytes;
  }

  @Override
  public void close() {
    releaseOutgoing();
    if (incoming != null) {
      memory.release(incoming);
    }
  }

  private void offer(boolean due) {
    if (due && outgoing == null) {
      outgoing = borrow();
      runBytes = outbox.size();
    }
    if (!due
        || outgoing == null
        || !lend(CreditedLink.PULL, outgoing, Math.min(outbox.size(), OneSided.MAX_BYTES))) {
      releaseOutgoing();
    }
  }

  private void releaseOutgoing() {
    if (outgoing != null) {
      memory.release(outgoing);
      outgoing = null;
    }
  }

  private @Nullable Slice borrow() {
    // Asked first, because a slice that is taken and given back wakes whoever waits for one.
    return messages.hasControlCredit() ? memory.expose() : null;
  }

  private boolean lend(byte kind, Slice slice, int length) {
    ByteBuffer message = messages.claim(kind, REMOTE_BUFFER_BYTES);
    if (message == null) {
      return false;
    }
    if (kind == CreditedLink.PULL) {
      slice.bytes().put(0, outbox.buffer(), outbox.head(), length);
      lentBytes = length;
    }
    message.putLong(slice.address()).putInt(slice.key()).putInt(length);
    messages.send();
    return true;
  }
}
