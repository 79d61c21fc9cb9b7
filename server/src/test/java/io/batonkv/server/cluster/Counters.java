package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.AsyncSteps;
import java.nio.ByteBuffer;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/**
 * A client that keeps one increment in flight on a counter in each shard. Every sum that it is told
 * must be exactly one more than the last, so a write that is lost or done twice shows at once.
 */
public final class Counters implements AutoCloseable {
  private final BatonClient client;
  private final long pauseMs;
  private final byte[][] keys = new byte[Shards.COUNT][];
  private final AtomicLongArray sums = new AtomicLongArray(Shards.COUNT);
  private final AtomicLongArray longestNs = new AtomicLongArray(Shards.COUNT);
  private final Queue<Throwable> errors = new ConcurrentLinkedQueue<>();
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private final CountDownLatch stopped = new CountDownLatch(Shards.COUNT);
  private volatile boolean stopping;

  /** It closes the client. Each counter rests so long between its increments. */
  public Counters(BatonClient client, long pauseMs) {
    this.client = client;
    this.pauseMs = pauseMs;
    for (int i = 0, found = 0; found < Shards.COUNT; i++) {
      byte[] key = ("counter-" + i).getBytes(UTF_8);
      int shard = Shards.of(Hash.ofKey(ByteBuffer.wrap(key).order(LITTLE_ENDIAN), 0, key.length));
      found += keys[shard] == null ? 1 : 0;
      keys[shard] = key;
    }
    IntStream.range(0, Shards.COUNT).forEach(this::increment);
  }

  public long total() {
    return IntStream.range(0, Shards.COUNT).mapToLong(sums::get).sum();
  }

  /** The longest that a call to the shard has taken since this was last asked. */
  public long takeLongestMs(int shard) {
    return NANOSECONDS.toMillis(longestNs.getAndSet(shard, 0));
  }

  /** Returns once every counter has moved on twice, so that the calls under way have ended. */
  public void awaitProgress() throws InterruptedException {
    long[] before = IntStream.range(0, Shards.COUNT).mapToLong(sums::get).toArray();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      while (sums.get(shard) < before[shard] + 2) {
        assertNull(errors.peek());
        Thread.sleep(10);
      }
    }
  }

  /** Stops, and checks that no call failed and that each counter is what was acknowledged. */
  public void finish() throws InterruptedException {
    stopping = true;
    stopped.await();
    assertNull(errors.peek());
    verify(client);
  }

  void verify(BatonClient reader) {
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      assertEquals(Long.toString(sums.get(shard)), new String(reader.get(keys[shard]), UTF_8));
    }
  }

  @Override
  public void close() {
    stopping = true;
    client.close();
    timer.shutdownNow();
  }

  private void increment(int shard) {
    if (stopping) {
      stopped.countDown();
      return;
    }
    long startNs = System.nanoTime();
    AsyncSteps.whenDone(
        client.async().increment(keys[shard], 1),
        sum -> {
          longestNs.accumulateAndGet(shard, System.nanoTime() - startNs, Math::max);
          if (sum != sums.incrementAndGet(shard)) {
            errors.add(new AssertionError("told " + sum + " for " + sums.get(shard)));
          }
          Future<?> unused = timer.schedule(() -> increment(shard), pauseMs, MILLISECONDS);
        },
        failure -> {
          errors.add(failure);
          stopped.countDown();
        });
  }
}
