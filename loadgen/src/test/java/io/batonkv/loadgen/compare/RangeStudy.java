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
 * What ranges and their index cost on a large node, and on one of 100,000 keys. A key is 16 random
 * hexadecimal digits, so neighbours in order share little and lie far apart in memory. {@code
 * scripts/benchmark ranges} runs it, with the launchers' directory, the large number of keys and
 * the rounds.
 */
public final class RangeStudy implements AutoCloseable {
  private static final int FEW_KEYS = 100_000;
  private static final byte[] VALUE = new byte[16];
  private static final int BATCH = 1000;
  private static final int BATCHES_IN_FLIGHT = 4;

  /** Inserts are timed so many at a time, and then deleted, so that the node keeps its size. */
  private static final int INSERTS = 20_000;

  private static final int INSERT_PASSES = 5;
  private static final int RANGES = 10_000;

  private final StoreProcess node;
  private final BatonClient client;
  private final int keys;
  private final SplittableRandom random = new SplittableRandom(1);
  private long nextNewKey;

  private RangeStudy(Testbed testbed, Launchers build, int keys) throws Exception {
    this.keys = keys;
    node = testbed.nodeWithoutLog("Baton", build, "--max-data " + Math.max(1L << 30, 200L * keys));
    node.server();
    client = connect();
    insert(0, keys);
    nextNewKey = keys;
    // These only warm the code up.
    insertsPerSecond();
    putLatencyNs(after(SECONDS.toNanos(1)));
  }

  public static void main(String[] args) throws Exception {
    Launchers build = Launchers.in(Path.of(args[0]));
    RatioTable table = GuestStudy.table("ranges", "measured", Integer.parseInt(args[2]));
    try (Testbed testbed = new Testbed();
        RangeStudy few = new RangeStudy(testbed, build, FEW_KEYS);
        RangeStudy many = new RangeStudy(testbed, build, Integer.parseInt(args[1]))) {
      System.err.println("the nodes are filled");
      List<RangeStudy> both = List.of(many, few);
      table.row("Without the index", contenders(both, RangeStudy::inserts));
      table.row("The build", 1, contenders(both, RangeStudy::build));
      for (RangeStudy each : both) {
        each.inserts();
        each.ranges();
      }
      table.row("With the index", contenders(both, RangeStudy::inserts));
      table.row("A range of ten", contenders(both, RangeStudy::ranges));
    }
  }

  @Override
  public void close() {
    client.close();
  }

  private interface Measurement {
    Map<String, Double> of(RangeStudy study) throws Exception;
  }

  private static List<Contender> contenders(List<RangeStudy> studies, Measurement measurement) {
    return studies.stream()
        .map(each -> new Contender(each.keys + " keys", () -> measurement.of(each)))
        .toList();
  }

  private Map<String, Double> inserts() {
    return Map.of("inserts a second", insertsPerSecond());
  }

  private Map<String, Double> ranges() {
    return Map.of(
        "forward, median us", medianRangeUs(false), "in reverse, median us", medianRangeUs(true));
  }

  /** The PUTs afterwards show how much of the longest is the machine's own noise. */
  private Map<String, Double> build() throws Exception {
    try (BatonClient reader = connect()) {
      double bytesBefore = node.server().statusBytes("RssAnon");
      long startNs = System.nanoTime();
      CompletableFuture<?> first =
          reader.async().range(KeyRange.of(null, null).limit(1), entry -> {});
      Histogram during = putLatencyNs(first::isDone);
      first.join();
      long buildNs = System.nanoTime() - startNs;
      double bytes = node.server().statusBytes("RssAnon") - bytesBefore;
      return Map.of(
          "time, s", (double) buildNs / 1e9,
          "PUTs meanwhile, median ms", (double) during.getValueAtPercentile(50) / 1e6,
          "PUTs meanwhile, p99.9 ms", (double) during.getValueAtPercentile(99.9) / 1e6,
          "PUTs meanwhile, longest ms", (double) during.getMaxValue() / 1e6,
          "PUTs for as long afterwards, longest ms",
              (double) putLatencyNs(after(buildNs)).getMaxValue() / 1e6,
          "growth of the process, B a key", bytes / keys);
    }
  }

  private BatonClient connect() {
    return BatonClient.builder()
        .nodes(node.hostAndPort())
        .fabric("shm")
        .timeout(Duration.ofMinutes(30))
        .connect();
  }

  /** A PUT, unlike a GET, must wait for the worker. */
  private Histogram putLatencyNs(BooleanSupplier done) {
    Histogram latencyNs = new Histogram(3);
    while (!done.getAsBoolean()) {
      byte[] key = key(random.nextInt(keys));
      long startNs = System.nanoTime();
      client.put(key, VALUE);
      latencyNs.recordValue(System.nanoTime() - startNs);
    }
    return latencyNs;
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

  private static BooleanSupplier after(long ns) {
    long endNs = System.nanoTime() + ns;
    return () -> System.nanoTime() - endNs > 0;
  }

  private static byte[] key(long number) {
    return HexFormat.of().toHexDigits(Hash.mix(number)).getBytes(US_ASCII);
  }
}
