package io.batonkv.loadgen.model;

import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A link that reports each SEND, READ and WRITE that it posts, and each message it receives. */
final class TappedLink implements Link {
  private final Link link;
  private final Runnable onUse;
  private final @Nullable OneSided oneSided;

  TappedLink(Link link, Runnable onUse) {
    this.link = link;
    this.onUse = onUse;
    OneSided memory = link.oneSided();
    if (memory instanceof Transfers transfers) {
      oneSided = new TappedTransfers(transfers, onUse);
    } else {
      oneSided = memory == null ? null : new TappedReads(memory, onUse);
    }
  }

  @Override
  public void start(Listener listener) {
    link.start(new TappedListener(listener, onUse));
  }

  @Override
  public int unsentBytes() {
    return link.unsentBytes();
  }

  @Override
  public int messageBytes() {
    return link.messageBytes();
  }

  @Override
  public int receives() {
    return link.receives();
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    return link.claim(bytes);
  }

  @Override
  public void send() {
    onUse.run();
    link.send();
  }

  @Override
  public void flush() {
    link.flush();
  }

  @Override
  public @Nullable OneSided oneSided() {
    return oneSided;
  }

  /** Datagrams are not reported, since they leave the link's queue pair alone. */
  @Override
  public @Nullable DatagramPath datagrams() {
    return link.datagrams();
  }

  @Override
  public int rail() {
    return link.rail();
  }

  @Override
  public String peer() {
    return link.peer();
  }

  @Override
  public void close() {
    link.close();
  }

  private record TappedListener(Listener listener, Runnable onUse) implements Listener {
    @Override
    public void onMessage(ByteBuffer buffer, int offset, int length) {
      onUse.run();
      listener.onMessage(buffer, offset, length);
    }

    @Override
    public void onWritable() {
      listener.onWritable();
    }

    @Override
    public void onClosed(IOException cause) {
      listener.onClosed(cause);
    }
  }

  /** It hides any mapping of the region, since reads of a mapping would bypass the tap. */
  private static class TappedReads implements OneSided {
    private final OneSided memory;
    final Runnable onUse;

    TappedReads(OneSided memory, Runnable onUse) {
      this.memory = memory;
      this.onUse = onUse;
    }

    @Override
    public boolean reaches(long offset, int length) {
      return memory.reaches(offset, length);
    }

    @Override
    public @Nullable Slice take(int bytes) {
      return memory.take(bytes);
    }

    @Override
    public void release(Slice slice) {
      memory.release(slice);
    }

    @Override
    public void readRegion(Slice into, int length, long offset, Completion done, long token) {
      onUse.run();
      memory.readRegion(into, length, offset, done, token);
    }
  }

  private static final class TappedTransfers extends TappedReads implements Transfers {
    private final Transfers transfers;

    TappedTransfers(Transfers transfers, Runnable onUse) {
      super(transfers, onUse);
      this.transfers = transfers;
    }

    @Override
    public @Nullable Slice expose() {
      return transfers.expose();
    }

    @Override
    public void read(Slice into, int length, long address, int key, Completion done, long token) {
      onUse.run();
      transfers.read(into, length, address, key, done, token);
    }

    @Override
    public void write(Slice from, int length, long address, int key, Completion done, long token) {
      onUse.run();
      transfers.write(from, length, address, key, done, token);
    }
  }
}
