package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.client.BatonClient;
import io.batonkv.client.KeyRange;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.UnavailableException;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** What the cluster's tests and benchmarks both ask of one. */
public final class Clusters {
  /**
   * Half the default, since starts, stops and failovers spend most of their time waiting for
   * leases.
   */
  static final Duration LEASE = Duration.ofMillis(250);

  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Clusters() {}

  /**
   * Checks that a write is never accepted, and waits until it is refused for this cause. A client
   * reports a refusal only at its deadline, so that is short at first. It doubles whenever it came
   * before the node had answered, or while a retry was on its way.
   */
  static void awaitRefusal(
      String cause, Function<Duration, BatonClient> connect, Consumer<BatonClient> write) {
    for (Duration timeout = Duration.ofSeconds(1); ; timeout = timeout.multipliedBy(2)) {
      try (BatonClient client = connect.apply(timeout)) {
        write.accept(client);
        fail("the write was accepted");
      } catch (UnavailableException | OutcomeUnknownException e) {
        if (e instanceof UnavailableException && e.getMessage().contains(cause)) {
          return;
        } else if (timeout.compareTo(PATIENCE) > 0) {
          throw e;
        }
      }
    }
  }

  /** Waits until it is healthy with so many members up. */
  public static ClusterStatus awaitHealthy(AdminClient admin, int up) throws Exception {
    return await(
        admin,
        report ->
            report.healthy()
                && report.map().members().stream().filter(Member::isAlive).count() == up);
  }

  static ClusterStatus await(AdminClient admin, Predicate<ClusterStatus> condition)
      throws Exception {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      ClusterStatus report = admin.status();
      if (condition.test(report)) {
        return report;
      }
      assertTrue(System.nanoTime() < deadlineNs, report.problem() + report.map().members());
      Thread.sleep(100);
    }
  }

  /**
   * How far the member that is furthest from an even share of primaries is, as a fraction of it.
   */
  static double unevenness(ClusterStatus report) {
    double even = (double) Shards.COUNT / report.map().members().size();
    return report.map().members().stream()
        .mapToDouble(member -> Math.abs(report.primariesOn(member.id()) - even) / even)
        .max()
        .orElseThrow();
  }

  public static long idAt(ClusterStatus report, int port) {
    return report.map().members().stream()
        .filter(member -> member.address().endsWith(":" + port))
        .findAny()
        .orElseThrow()
        .id();
  }

  /** Puts entries of mixed sizes that {@link #verifyStock} knows. */
  static void stock(BatonClient client, int count) {
    for (int first = 0; first < count; first += 1000) {
      List<Integer> batch = IntStream.range(first, Math.min(count, first + 1000)).boxed().toList();
      client.multiPut(
          batch.stream().map(i -> ("stock-" + i).getBytes(UTF_8)).toList(),
          batch.stream().map(Clusters::stockValue).toList());
    }
  }

  static void verifyStock(BatonClient client, int count) {
    BitSet seen = new BitSet();
    for (io.batonkv.client.Entry entry : client.scan("stock-".getBytes(UTF_8))) {
      int number = Integer.parseInt(new String(entry.key(), UTF_8).substring("stock-".length()));
      assertFalse(seen.get(number));
      assertArrayEquals(stockValue(number), entry.value());
      seen.set(number);
    }
    assertEquals(count, seen.cardinality());
    List<String> inOrder = new ArrayList<>();
    client
        .range(KeyRange.startingWith("stock-".getBytes(UTF_8)))
        .forEach(entry -> inOrder.add(new String(entry.key(), UTF_8)));
    assertEquals(IntStream.range(0, count).mapToObj(i -> "stock-" + i).sorted().toList(), inOrder);
  }

  private static byte[] stockValue(int number) {
    byte[] value = new byte[number % 5000 == 1 ? 1 << 20 : number % 200];
    new SplittableRandom(number).nextBytes(value);
    return value;
  }
}
