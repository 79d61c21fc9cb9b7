package io.batonkv.loadgen.compare;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.loadgen.compare.RatioTable.Contender;
import io.batonkv.protocol.wire.Hash;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.HdrHistogram.Histogram;

/**
 * What ranges and their index cost on a large node and on one of 100,000 keys, each started afresh
 * for each round. A key is 16 random hexadecimal digits, so neighbours in order share little and
 * lie far apart in memory. {@code scripts/benchmark ranges} runs it, with the launchers' directory,
 * the large number of keys and the rounds.
 */
public final class RangeStudy {
  private static final int FEW_KEYS = 100_000;
  private static final byte[] VALUE = new byte[64];
  private static final int BATCH = 1000;
  private static final int BATCHES_IN_FLIGHT = 4;

  /** Inserts are timed so many at a time, and then deleted, so that the node keeps its size. */
  private static final int INSERTS = 20_000;

  private static final int INSERT_PASSES = 15;
  private static final int RANGES = 20_000;

  private final StoreProcess node;
  private final BatonClient client;
  private final int keys;
  private final SplittableRandom random = new SplittableRandom(1);
  private final Map<String, Double> figures = new HashMap<>();
  private long nextNewKey;

  private RangeStudy(StoreProcess node, BatonClient client, int keys) {
    this.node = node;
    this.client = client;
    this.keys = keys;
    nextNewKey = keys;
  }

  public static void main(String[] args) throws Exception {
    Launchers build = Launchers.in(Path.of(args[0]));
    GuestStudy.table("ranges", "measured", Integer.parseInt(args[2]))
        .row(
            "shm, --in-memory",
            List.of(contender(build, Integer.parseInt(args[1])), contender(build, FEW_KEYS)));
  }

  private static Contender contender(Launchers build, int keys) {
    return new Contender(
        keys + " keys",
        () -> {
          try (Testbed testbed = new Testbed()) {
            String flags = "--max-data " + Math.max(1L << 30, 200L * keys);
            StoreProcess node = testbed.nodeWithoutLog("Baton", build, flags);
            node.server();
            try (BatonClient client =
                BatonClient.builder()
                    .nodes(node.hostAndPort())
                    .fabric("shm")
                    .timeout(Duration.ofMinutes(10))
                    .connect()) {
              return new RangeStudy(node, client, keys).run();
            }
          }
        });
  }

  private Map<String, Double> run() throws Exception {

    insert(0, keys);

    double unordered = insertsPerSecond();
    longestPutMs(forSeconds(1));
    figures.put("longest PUT in 2 s before the build, ms", longestPutMs(forSeconds(2)));

    build();

    figures.put("inserts a second without the index", unordered);
    figures.put("inserts with the index over without", insertsPerSecond() / unordered);
    medianRangeUs(false);
    medianRangeUs(true);
    figures.put("range of ten, median us", medianRangeUs(false));
    figures.put("range of ten in reverse, median us", medianRangeUs(true));
    return figures;
  }

  private void build() throws Exception {
    double bytesBefore = node.server().statusBytes("RssAnon");
    long startNs = System.nanoTime();
    CompletableFuture<?> first =
        client.async().range(KeyRange.of(null, null).limit(1), entry -> {});
    figures.put("longest PUT during the build, ms", longestPutMs(first::isDone));
    first.join();
    figures.put("build, s", (double) (System.nanoTime() - startNs) / 1e9);
    double bytes = node.server().statusBytes("RssAnon") - bytesBefore;
    figures.put("growth of the process, B a key", bytes / keys);
  }

  /** A PUT, unlike a GET, must wait for the worker. */
  private double longestPutMs(BooleanSupplier done) {
    long longestNs = 0;
    while (!done.getAsBoolean()) {
      byte[] key = key(random.nextInt(keys));
      long startNs = System.nanoTime();
      client.put(key, VALUE);
      longestNs = Math.max(longestNs, System.nanoTime() - startNs);
    }
    return (double) longestNs / 1e6;
  }

  private double medianRangeUs(boolean reverse) {
    Histogram latencyNs = new Histogram(3);
    while (latencyNs.getTotalCount() < RANGES) {
      byte[] bound = key(random.nextLong());
      KeyRange range = reverse ? KeyRange.of(null, bound).reversed() : KeyRange.of(bound, null);
      int entries = 0;
      long startNs = System.nanoTime();
      for (Entry entry : client.range(range.limit(10))) {
        entries += entry.value().length == VALUE.length ? 1 : 0;
      }
      if (entries == 10) {
        latencyNs.recordValue(System.nanoTime() - startNs);
      }
    }
    return (double) latencyNs.getValueAtPercentile(50) / 1e3;
  }

  /** Of the median pass. */
  private double insertsPerSecond() {
    Histogram passNs = new Histogram(3);
    for (int pass = 0; pass < INSERT_PASSES; pass++, nextNewKey += INSERTS) {
      long startNs = System.nanoTime();
      insert(nextNewKey, nextNewKey + INSERTS);
      passNs.recordValue(System.nanoTime() - startNs);
      LongStream.range(nextNewKey, nextNewKey + INSERTS)
          .mapToObj(number -> client.async().delete(key(number)))
          .toList()
          .forEach(CompletableFuture::join);
    }
    return INSERTS * 1e9 / (double) passNs.getValueAtPercentile(50);
  }

  private void insert(long from, long to) {
    Queue<CompletableFuture<?>> batches = new ArrayDeque<>();
    for (long first = from; first < to; first += BATCH) {
      List<byte[]> batch =
          LongStream.range(first, Math.min(to, first + BATCH)).mapToObj(RangeStudy::key).toList();
      batches.add(client.async().multiPut(batch, Collections.nCopies(batch.size(), VALUE)));
      if (batches.size() == BATCHES_IN_FLIGHT) {
        batches.remove().join();
      }
    }
    batches.forEach(CompletableFuture::join);
  }

  private static BooleanSupplier forSeconds(int seconds) {
    long endNs = System.nanoTime() + SECONDS.toNanos(seconds);
    return () -> System.nanoTime() - endNs > 0;
  }

  private static byte[] key(long number) {
    return HexFormat.of().toHexDigits(Hash.mix(number)).getBytes(US_ASCII);
  }
}
