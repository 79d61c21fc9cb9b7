package io.batonkv.transport.link;

import java.nio.ByteBuffer;

/**
 * Bytes in first-in, first-out order, contiguous in a buffer that is borrowed while there are any.
 */
public final class ByteQueue {
  private static final ByteBuffer NONE = ByteBuffer.allocate(0);

  private BufferPool pool;
  private ByteBuffer buffer = NONE;
  private int head;
  private int tail;

  public ByteQueue(BufferPool pool) {
    this.pool = pool;
  }

  /** For a queue that has moved to another loop. */
  public void borrowFrom(BufferPool pool) {
    this.pool = pool;
  }

  public int size() {
    return tail - head;
  }

  /**
   * The buffer in which the bytes lie from {@link #head}. Any change to the queue may replace it.
   */
  public ByteBuffer buffer() {
    return buffer;
  }

  public int head() {
    return head;
  }

  /** Adds bytes for the caller to fill in, and returns their offset in {@link #buffer}. */
  public int extend(int bytes) {
    reserve(bytes);
    tail += bytes;
    return tail - bytes;
  }

  /** A view of room behind the bytes. What is put there counts only after {@link #commit}. */
  public ByteBuffer room(int bytes) {
    reserve(bytes);
    return buffer.slice(tail, bytes);
  }

  /** Adds the first bytes of the latest {@link #room}. */
  public void commit(int bytes) {
    tail += bytes;
    skip(0);
  }

  public void append(ByteBuffer from, int offset, int length) {
    if (length > 0) {
      int at = extend(length);
      buffer.put(at, from, offset, length);
    }
  }

  /** Makes room for this many more bytes, so that adding them moves nothing. */
  public void reserve(int bytes) {
    if (buffer.capacity() - tail >= bytes) {
      return;
    }
    moveInto(pool.take(size() + Math.max(bytes, size() / 2)));
  }

  /** Gives up a buffer that is far larger than what is left in it. */
  public void trim() {
    if (size() > 0 && buffer.capacity() > 2 * BufferPool.capacityFor(size())) {
      moveInto(pool.take(size()));
    }
  }

  /** Copies the first bytes out and removes them. */
  public void moveTo(ByteBuffer to, int offset, int length) {
    to.put(offset, buffer, head, length);
    skip(length);
  }

  public void skip(int bytes) {
    assert bytes >= 0 && bytes <= size() : "skipping " + bytes + " bytes of " + size();
    head += bytes;
    if (head == tail) {
      clear();
    }
  }

  /** Takes back the bytes that were added since it had this size. */
  public void truncate(int size) {
    assert size >= 0 && size <= size() : "truncating " + size() + " bytes to " + size;
    tail = head + size;
    skip(0);
  }

  public void clear() {
    if (buffer.capacity() > 0) {
      pool.release(buffer);
    }
    buffer = NONE;
    head = 0;
    tail = 0;
  }

  private void moveInto(ByteBuffer other) {
    int size = size();
    other.put(0, buffer, head, size);
    clear();
    buffer = other;
    tail = size;
  }
}
