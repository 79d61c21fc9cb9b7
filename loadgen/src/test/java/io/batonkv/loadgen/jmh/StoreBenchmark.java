package io.batonkv.loadgen.jmh;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.loadgen.load.Keys;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.persist.DataDirectory;
import io.batonkv.server.persist.DataSettings;
import io.batonkv.server.persist.DirectoryLock;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.persist.ThreadRunner;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntSupplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/**
 * One worker's store with a node's defaults: a log with its syncs and snapshots, and a region. A
 * pass has sixteen requests from each of four links, on uniform keys, and lasts until all are
 * answered.
 */
public class StoreBenchmark extends ShortBenchmark {
  private static final int DEPTH = 16;
  private static final int PASS = 4 * DEPTH;
  private static final int GET_BYTES = Request.size(Keys.BYTES, 0);
  private static final int PUT_BYTES =
      Request.size(Keys.BYTES, VALUE_BYTES) + Request.SEQUENCE_BYTES;

  @Param("100000")
  public int keys;

  private final long originNs = System.nanoTime();
  private final Loop loop = new Loop(() -> System.nanoTime() - originNs);
  private final ByteBuffer arrived =
      ByteBuffer.allocateDirect(DEPTH * PUT_BYTES).order(LITTLE_ENDIAN);
  private final ByteBuffer key = ByteBuffer.allocate(Keys.BYTES).order(LITTLE_ENDIAN);
  private final long[] keyHashes = new long[DEPTH];
  private final Request request = new Request();
  private final Replies replies = new Replies();
  private final IntSupplier anyKey = this::chooseKey;
  private DirectoryLock lock;
  private DataDirectory directory;
  private Journal journal;
  private Store store;
  private long sequence = System.currentTimeMillis() * 1_000_000;
  private volatile Throwable failure;

  @Setup
  public void start() throws IOException {
    Path path = Files.createTempDirectory("store");
    NodeSettings node =
        NodeSettings.builder().dataDir(path).set(Settings.FSYNC, Fsync.EVERYSEC).build();
    Capacity capacity = new Capacity(node.maxData());
    lock = DirectoryLock.acquire(path);
    directory =
        DataDirectory.open(
            lock.disk(),
            new DataSettings(
                Tables.region(node.regionSize(), 1, 1),
                capacity,
                node.journal(),
                1,
                System.currentTimeMillis(),
                Runnable::run));
    directory.beginServing(node.lease());
    journal =
        directory.journal(
            new Journal.Owner(
                loop, () -> {}, job -> new ThreadRunner(job, cause -> failure = cause)));
    store =
        new Store(
            loop,
            0,
            directory.contents().get(0),
            journal.log(),
            new StoreSettings(1, capacity, node.lease().toNanos(), System::currentTimeMillis),
            new WorkerCounters());
    journal.start(store);
    int[] loaded = {0};
    while (loaded[0] < keys) {
      pass(Operation.PUT, () -> loaded[0]++ % keys);
    }
  }

  @TearDown
  public void stop() throws IOException {
    directory.stop(true);
    lock.close();
  }

  @Benchmark
  @OperationsPerInvocation(PASS)
  public void get() throws ProtocolException {
    pass(Operation.GET, anyKey);
  }

  @Benchmark
  @OperationsPerInvocation(PASS)
  public void put() throws ProtocolException {
    pass(Operation.PUT, anyKey);
  }

  private int chooseKey() {
    return random.nextInt(keys);
  }

  private void pass(Operation operation, IntSupplier nextKey) throws ProtocolException {
    int bytes = operation == Operation.PUT ? PUT_BYTES : GET_BYTES;
    replies.owed = PASS;
    for (int first = 0; first < PASS; first += DEPTH) {
      for (int i = 0; i < DEPTH; i++) {
        write(i * bytes, operation, 1 + first + i, nextKey.getAsInt());
        keyHashes[i] = Request.peekKeyHash(arrived, i * bytes, bytes);
      }
      store.prefetch(keyHashes, DEPTH);
      for (int i = 0; i < DEPTH; i++) {
        request.wrap(arrived, i * bytes, bytes);
        while (!store.execute(request, keyHashes[i], replies)) {
          endPass();
        }
      }
    }
    do {
      endPass();
    } while (replies.owed > 0);
  }

  private void write(int offset, Operation operation, long writer, int number) {
    boolean put = operation == Operation.PUT;
    int at =
        Request.putHeader(
            arrived, offset, operation, (byte) 0, Keys.BYTES, put ? Request.ANY_VERSION : 0, 0);
    if (put) {
      at = Request.putSequence(arrived, at, writer, ++sequence, 1);
      arrived.putLong(at + Keys.BYTES, sequence);
    }
    Keys.write(number, key);
    arrived.putLong(at, key.getLong(0)).putLong(at + Long.BYTES, key.getLong(Long.BYTES));
  }

  private void endPass() {
    if (failure != null) {
      throw new IllegalStateException("the journal has failed", failure);
    }
    loop.doWork();
    store.poll();
    journal.poll();
  }

  private static final class Replies implements ReplyTarget {
    private final ByteBuffer buffer = ByteBuffer.allocate(2 * VALUE_BYTES).order(LITTLE_ENDIAN);
    int owed;

    @Override
    public int begin(int bytes) {
      owed--;
      return 0;
    }

    @Override
    public int reply(Status status, long number, int payloadBytes) {
      if (status != Status.OK) {
        throw new IllegalStateException("the store answered " + status);
      }
      return ReplyTarget.super.reply(status, number, payloadBytes);
    }

    @Override
    public ByteBuffer buffer() {
      return buffer;
    }

    @Override
    public boolean admits(int bytes) {
      return true;
    }

    @Override
    public long postpone() {
      return 0;
    }

    @Override
    public void replyLater(long ticket, Status status, long number) {
      reply(status, number, 0);
    }
  }
}
