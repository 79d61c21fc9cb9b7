package io.batonkv.transport.rpc;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The node's side of {@link BulkTransfer}: it READs and WRITEs the memory that a client lends. */
final class BulkMover implements BulkTransfer {
  private enum Pull {
    IDLE,
    ASKED,
    READING,
    READ
  }

  private enum Push {
    IDLE,
    WANTED,
    OFFERED,
    WRITTEN
  }

  /** Where in the client's memory a transfer goes to or comes from. */
  private static final class RemoteBuffer {
    long address;
    int key;
    int length;

    void read(ByteBuffer buffer, int offset) throws ProtocolException {
      address = buffer.getLong(offset);
      key = buffer.getInt(offset + 8);
      length = BulkTransfer.checkedLength(buffer.getInt(offset + 12));
    }
  }

  /** Who gets the bytes that were pulled. */
  interface Sink {
    /** How many of the offered bytes are worth pulling. */
    int worthPulling(int offeredBytes);

    /** Returns how many it took. The client offers the rest again. */
    int take(ByteBuffer bytes, int length);
  }

  private final Transfers memory;
  private final CreditedLink messages;
  private final ByteQueue outbox;
  private final int thresholdBytes;
  private final Sink sink;
  private final OneSided.Completion onRead;
  private final OneSided.Completion onWritten;
  private final RemoteBuffer source = new RemoteBuffer();
  private final RemoteBuffer target = new RemoteBuffer();
  private Pull pull = Pull.IDLE;
  private Push push = Push.IDLE;
  private int takenBytes;

  BulkMover(
      Transfers memory, CreditedLink messages, ByteQueue outbox, int thresholdBytes, Sink sink) {
    this.memory = memory;
    this.messages = messages;
    this.outbox = outbox;
    this.thresholdBytes = thresholdBytes;
    this.sink = sink;
    onWritten = (slice, token) -> memory.release(slice);
    onRead =
        (slice, length) -> {
          pull = Pull.READ;
          takenBytes = sink.take(slice.bytes(), (int) length);
          memory.release(slice);
        };
  }

  @Override
  public boolean advance(boolean maySendData) {
    // Never left unanswered, or the client could be left with no memory to lend for the very reply
    // that ends a pause.
    if (pull == Pull.ASKED && messages.isPausing()) {
      takenBytes = 0;
      pull = Pull.READ;
    } else if (pull == Pull.ASKED) {
      read();
    }
    if (pull == Pull.READ) {
      announcePull();
    }
    if (push == Push.OFFERED) {
      write();
    }
    if (push == Push.WRITTEN) {
      announceWrite();
    }
    if (push == Push.IDLE
        && maySendData
        && outbox.size() >= thresholdBytes
        && messages.signal(CreditedLink.WANT_BUFFER)) {
      push = Push.WANTED;
    }
    return push != Push.IDLE || outbox.size() >= thresholdBytes;
  }

  @Override
  public void onMessage(byte kind, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (kind == CreditedLink.PULL && length == REMOTE_BUFFER_BYTES && pull == Pull.IDLE) {
      source.read(buffer, offset);
      pull = Pull.ASKED;
    } else if (kind == CreditedLink.BUFFER
        && length == REMOTE_BUFFER_BYTES
        && push == Push.WANTED) {
      target.read(buffer, offset);
      push = Push.OFFERED;
    } else {
      throw BulkTransfer.unexpected(kind, length);
    }
  }

  @Override
  public boolean isMoving() {
    return pull == Pull.ASKED || pull == Pull.READING || push == Push.OFFERED;
  }

  @Override
  public void close() {
    // Slices are held only while posted, and those the link releases.
  }

  private void read() {
    int length = sink.worthPulling(source.length);
    Slice slice = memory.take(length);
    if (slice != null) {
      memory.read(slice, length, source.address, source.key, onRead, length);
      pull = Pull.READING;
    }
  }

  private void announcePull() {
    ByteBuffer message = messages.claim(CreditedLink.PULLED, Integer.BYTES);
    if (message != null) {
      message.putInt(takenBytes);
      messages.send();
      pull = Pull.IDLE;
    }
  }

  private void write() {
    target.length = Math.min(target.length, outbox.size());
    Slice slice = memory.take(target.length);
    if (slice != null) {
      outbox.moveTo(slice.bytes(), 0, target.length);
      memory.write(slice, target.length, target.address, target.key, onWritten, 0);
      push = Push.WRITTEN;
    }
  }

  private void announceWrite() {
    // A link keeps its order, so this arrives after the bytes that it announces.
    ByteBuffer message = messages.claim(CreditedLink.WROTE, Integer.BYTES);
    if (message != null) {
      message.putInt(target.length);
      messages.send();
      push = Push.IDLE;
    }
  }
}
