package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A SEND, datagram, READ or WRITE on its way, and the slice that it moves. Its buffer is borrowed
 * only when first touched, so a READ that waits at a NIC holds none, and the few in use stay in the
 * CPU's cache.
 */
final class Work implements Slice, EventHeap.Event {
  enum Kind {
    SEND,
    DATAGRAM,
    READ_REGION,
    READ,
    WRITE,
    /** The news that a link has ended. It crosses the wire and costs no NIC anything. */
    CLOSE
  }

  enum Stage {
    /** At the issuer's NIC, or on the wire from it. */
    OUTBOUND,
    AT_RECEIVER,
    /** Done at the receiver, and on the wire back. */
    RETURNING
  }

  Kind kind = Kind.SEND;
  Stage stage = Stage.OUTBOUND;
  int length;

  /** The remote address of a READ or WRITE, or an exposed slice's own address. */
  long address;

  OneSided.@Nullable Completion completion;
  long token;
  boolean exposed;

  @Nullable Work next;

  private final BufferPool pool;
  private @Nullable ModelLink issuer;
  private @Nullable ByteBuffer bytes;
  private int capacity;

  Work(BufferPool pool) {
    this.pool = pool;
  }

  Work withCapacity(int capacity) {
    this.capacity = capacity;
    return this;
  }

  Work issue(ModelLink issuer, Kind kind, int length) {
    this.issuer = issuer;
    this.kind = kind;
    this.length = length;
    stage = Stage.OUTBOUND;
    return this;
  }

  ModelLink issuer() {
    return requireNonNull(issuer);
  }

  void dropBytes() {
    if (bytes != null) {
      pool.release(bytes);
      bytes = null;
    }
  }

  /** It has crossed the wire. */
  @Override
  public void occur() {
    issuer().onCrossed(this);
  }

  @Override
  public ByteBuffer bytes() {
    if (bytes == null) {
      bytes = pool.take(capacity);
    }
    return bytes;
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public int key() {
    return 0;
  }
}
