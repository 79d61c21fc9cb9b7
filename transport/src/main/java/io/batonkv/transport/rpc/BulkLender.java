package io.batonkv.transport.rpc;

import io.batonkv.transport.fabric.OneSided;
import io.batonkv.transport.fabric.Slice;
import io.batonkv.transport.fabric.Transfers;
import io.batonkv.transport.loop.ByteQueue;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The client's side of {@link Bulk}: it lends memory, and has it back on the node's word. */
final class BulkLender implements Bulk {
  private final Transfers memory;
  private final Messages messages;
  private final ByteQueue outbox;
  private final Inbox inbox;
  private @Nullable Slice outgoing;
  private @Nullable Slice incoming;
  private int lentBytes;
  private boolean roomWanted;

  BulkLender(Transfers memory, Messages messages, ByteQueue outbox, Inbox inbox) {
    this.memory = memory;
    this.messages = messages;
    this.outbox = outbox;
    this.inbox = inbox;
  }

  @Override
  public boolean advance(boolean maySendData) {
    if (roomWanted) {
      incoming = lend(Messages.ROOM, OneSided.MAX_BYTES);
      roomWanted = incoming == null;
    }
    if (outgoing == null && maySendData && outbox.size() >= THRESHOLD_BYTES) {
      outgoing = lend(Messages.PULL, Math.min(outbox.size(), OneSided.MAX_BYTES));
    }
    return outgoing != null || outbox.size() >= THRESHOLD_BYTES;
  }

  @Override
  public void onMessage(byte kind, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (kind == Messages.PULLED && (length == 0 || length == Integer.BYTES) && outgoing != null) {
      int taken = length == 0 ? lentBytes : buffer.getInt(offset);
      if (taken < 0 || taken > lentBytes) {
        throw new ProtocolException("word that " + taken + " bytes were pulled, of " + lentBytes);
      }
      outbox.skip(taken);
      lentBytes = 0;
      memory.release(outgoing);
      outgoing = null;
    } else if (kind == Messages.WANT_ROOM && length == 0 && incoming == null) {
      roomWanted = true;
    } else if (kind == Messages.WROTE && length == Integer.BYTES && incoming != null) {
      Slice written = incoming;
      incoming = null;
      try {
        inbox.accept(written.bytes(), 0, Bulk.checkedLength(buffer.getInt(offset)));
      } finally {
        memory.release(written);
      }
    } else {
      throw Bulk.unexpected(kind, length);
    }
  }

  @Override
  public int lentBytes() {
    return lentBytes;
  }

  @Override
  public void close() {
    if (outgoing != null) {
      memory.release(outgoing);
    }
    if (incoming != null) {
      memory.release(incoming);
    }
  }

  private @Nullable Slice lend(byte kind, int length) {
    // Asked first, because a slice that is taken and given back wakes whoever waits for one.
    Slice slice = messages.hasControlCredit() ? memory.expose() : null;
    if (slice == null) {
      return null;
    }
    ByteBuffer message = messages.claim(kind, PLACE_BYTES);
    if (message == null) {
      memory.release(slice);
      return null;
    }
    if (kind == Messages.PULL) {
      slice.bytes().put(0, outbox.buffer(), outbox.head(), length);
      lentBytes = length;
    }
    message.putLong(slice.address()).putInt(slice.key()).putInt(length);
    messages.send();
    return slice;
  }
}
