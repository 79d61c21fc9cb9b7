package io.batonkv.loadgen.observe;

import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.OneSided;
import io.batonkv.transport.fabric.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A link that tells of each SEND, READ and WRITE that it posts, and each message it receives. */
final class TappedLink implements Link {
  private final Link link;
  private final Runnable onUse;
  private final @Nullable OneSided oneSided;

  TappedLink(Link link, Runnable onUse) {
    this.link = link;
    this.onUse = onUse;
    OneSided memory = link.oneSided();
    oneSided = memory == null ? null : new TappedMemory(memory, onUse);
  }

  @Override
  public void start(Listener listener) {
    link.start(new TappedListener(listener, onUse));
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

  private record TappedMemory(OneSided memory, Runnable onUse) implements OneSided {
    @Override
    public @Nullable Slice take(int bytes) {
      return memory.take(bytes);
    }

    @Override
    public @Nullable Slice expose() {
      return memory.expose();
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

    @Override
    public void read(Slice into, int length, long address, int key, Completion done, long token) {
      onUse.run();
      memory.read(into, length, address, key, done, token);
    }

    @Override
    public void write(Slice from, int length, long address, int key, Completion done, long token) {
      onUse.run();
      memory.write(from, length, address, key, done, token);
    }
  }
}
