package io.batonkv.loadgen.jmh;

import io.batonkv.loadgen.load.Keys;
import java.nio.ByteBuffer;
import net.openhft.chronicle.algo.hashing.LongHashFunction;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.bytes.RandomDataInput;
import net.openhft.chronicle.hash.AbstractData;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.serialization.DataAccess;
import net.openhft.chronicle.hash.serialization.SizedReader;
import net.openhft.chronicle.map.ChronicleMap;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/**
 * The yardstick for {@link StoreBenchmark#put}: the same keys and values in a bare Chronicle Map,
 * at its best. Sizes are constant, nothing is serialized or checksummed, and no old value is read.
 */
public class ChronicleBenchmark extends ShortBenchmark {
  @Param("100000")
  public int keys;

  private final Blob key = new Blob(Keys.BYTES);
  private final Blob value = new Blob(VALUE_BYTES);
  private ChronicleMap<Blob, Blob> map;
  private long stamp;

  @Setup
  public void start() {
    Marshaller marshaller = new Marshaller();
    map =
        ChronicleMapBuilder.of(Blob.class, Blob.class)
            .keyReaderAndDataAccess(marshaller, marshaller)
            .valueReaderAndDataAccess(marshaller, marshaller)
            .constantKeySizeBySample(key)
            .constantValueSizeBySample(value)
            .entries(keys)
            .actualSegments(1)
            .checksumEntries(false)
            .putReturnsNull(true)
            .create();
    for (int number = 0; number < keys; number++) {
      store(number);
    }
  }

  @TearDown
  public void stop() {
    long size = map.longSize();
    map.close();
    if (size != keys) {
      throw new IllegalStateException("the map had " + size + " keys");
    }
  }

  @Benchmark
  public void put() {
    store(random.nextInt(keys));
  }

  private void store(int number) {
    Keys.write(number, key.buffer);
    value.buffer.putLong(0, ++stamp);
    map.put(key, value);
  }

  /** Off-heap bytes that Chronicle takes as they are. */
  private static final class Blob {
    final ByteBuffer buffer;
    final Data<Blob> data;

    Blob(int length) {
      buffer = ByteBuffer.allocateDirect(length);
      BytesStore<?, ByteBuffer> store = BytesStore.follow(buffer);
      long address = store.addressForRead(0);
      data =
          new AbstractData<>() {
            @Override
            public RandomDataInput bytes() {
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
              return function.hashMemory(address, length);
            }

            @Override
            public Blob get() {
              return Blob.this;
            }

            @Override
            public Blob getUsing(Blob using) {
              return Blob.this;
            }
          };
    }
  }

  private static final class Marshaller implements DataAccess<Blob>, SizedReader<Blob> {
    @Override
    public Data<Blob> getData(Blob blob) {
      return blob.data;
    }

    @Override
    public Blob read(Bytes<?> in, long size, Blob using) {
      throw new UnsupportedOperationException("nothing is read back");
    }

    @Override
    public void uninit() {}

    @Override
    public DataAccess<Blob> copy() {
      return this;
    }
  }
}
