package io.batonkv.server.engine;

import net.openhft.chronicle.algo.hashing.LongHashFunction;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.PointerBytesStore;
import net.openhft.chronicle.bytes.RandomDataInput;
import net.openhft.chronicle.hash.AbstractData;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.serialization.DataAccess;
import net.openhft.chronicle.hash.serialization.SizedReader;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A reusable pointer to off-heap bytes: the key and value type of every map. Chronicle takes it as
 * it is and reads into it by pointing it at the stored bytes, so neither way copies or allocates.
 */
final class Span {
  private final Data<Span> data = new AsData();
  private long address;
  private int length;

  /** Points at the start of {@code buffer}, which must be off-heap and outlive the use. */
  Span over(UnsafeBuffer buffer, int length) {
    this.address = buffer.addressOffset();
    this.length = length;
    return this;
  }

  long hash(LongHashFunction function) {
    return function.hashMemory(address, length);
  }

  /** A separate object, because Chronicle asserts that a key is not itself a {@link Data}. */
  private final class AsData extends AbstractData<Span> {
    private final PointerBytesStore store = new PointerBytesStore();

    @Override
    public RandomDataInput bytes() {
      store.set(address, length);
      return store;
    }

    @Override
    public long offset() {
      return 0;
    }

    @Override
    public long size() {
      return length;
    }

    @Override
    public long hash(LongHashFunction function) {
      return Span.this.hash(function);
    }

    @Override
    public Span get() {
      return Span.this;
    }

    @Override
    public Span getUsing(@Nullable Span using) {
      return Span.this;
    }
  }

  /** Carries spans into and out of Chronicle. It has no state, so all threads share one. */
  static final class Marshaller implements DataAccess<Span>, SizedReader<Span> {
    @Override
    public Data<Span> getData(Span span) {
      return span.data;
    }

    @Override
    public Span read(Bytes<?> in, long size, @Nullable Span using) {
      Span span = using == null ? new Span() : using;
      span.address = in.addressForRead(in.readPosition());
      span.length = (int) size;
      return span;
    }

    @Override
    public void uninit() {}

    @Override
    public DataAccess<Span> copy() {
      return this;
    }
  }
}
