package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.function.Consumer;

/**
 * Rings that a node reaches by pread and pwrite, because its client could truncate their file. A
 * load from a mapping would then be a SIGBUS, which the JVM reports later and in whatever code the
 * thread has gone on to. Here it is a short read, which ends the link.
 */
final class UnmappedRings implements RingMemory {
  /** A header, the longest body, its padding and the next header. */
  static final int STAGING_BYTES = Ring.MESSAGE_BYTES + 2 * Ring.HEADER_BYTES;

  private final FileChannel file;
  private final ByteBuffer staging;
  private final Consumer<IOException> onFault;
  private final ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN);
  private int bodyAt;
  private int bodyBytes;

  /**
   * @param staging holds a message from its claim until it is sent, so a loop's links can share one
   * @param onFault hears of each access that fails. Such a load gives zero.
   */
  UnmappedRings(FileChannel file, ByteBuffer staging, Consumer<IOException> onFault) {
    this.file = file;
    this.staging = staging;
    this.onFault = onFault;
  }

  @Override
  public long load(int at) {
    return read(word.clear(), at) ? word.getLong(0) : 0;
  }

  @Override
  public void store(int at, long value) {
    write(word.clear().putLong(0, value), at);
  }

  @Override
  public void copyOut(int at, ByteBuffer into, int length) {
    read(into.clear().limit(length), at);
    into.clear();
  }

  @Override
  public ByteBuffer claim(int bodyAt, int length) {
    this.bodyAt = bodyAt;
    bodyBytes = length;
    return staging.limit(Ring.HEADER_BYTES + length).position(Ring.HEADER_BYTES);
  }

  @Override
  public void send(int headerAt, long header, int nextHeaderAt) {
    int bodyEnd = Ring.HEADER_BYTES + bodyBytes;
    int next = (int) Ring.after(Ring.HEADER_BYTES, bodyBytes);
    long unready = header & ~Ring.READY;
    // The first of the zeros clears the padding, where another link's bytes may lie.
    staging.clear().putLong(0, unready).putLong(bodyEnd, 0).putLong(next, 0);
    if (nextHeaderAt == headerAt + next) {
      write(staging.limit(next + Ring.HEADER_BYTES), headerAt);
    } else {
      // The message wraps around the ring's end.
      storeClaimed();
      store(nextHeaderAt, 0);
      store(headerAt, unready);
    }
    store(headerAt, header);
  }

  @Override
  public void storeClaimed() {
    write(staging.limit(Ring.HEADER_BYTES + bodyBytes).position(Ring.HEADER_BYTES), bodyAt);
  }

  @Override
  public boolean isCostly() {
    return true;
  }

  private boolean read(ByteBuffer into, int at) {
    try {
      file.read(into, at);
      if (into.hasRemaining()) {
        throw new ProtocolException("a ring file that was truncated");
      }
      // Orders the kernel's loads before those that follow.
      VarHandle.acquireFence();
      return true;
    } catch (IOException e) {
      onFault.accept(e);
      return false;
    }
  }

  private void write(ByteBuffer from, int at) {
    // Orders every earlier access before the kernel's stores.
    VarHandle.releaseFence();
    try {
      for (int next = at; from.hasRemaining(); ) {
        next += file.write(from, next);
      }
    } catch (IOException e) {
      onFault.accept(e);
    }
  }
}
