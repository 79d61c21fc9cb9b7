package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTargets;
import io.batonkv.server.ops.Restore;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A backup is one moment of a cluster that goes on working. */
final class BackupCutTest {
  private static final int BACKUPS = Integer.getInteger("baton.backups", 2);
  private static final int ACCOUNTS = 60;
  private static final int TELLERS = 4;
  private static final int STEPS = 16;

  @TempDir private Path directory;
  private final AtomicLong steps = new AtomicLong();
  private volatile boolean stopped;

  @Test
  void backupsHoldNoHalfOfATransferAndNoEffectWithoutItsCause() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      IntStream.of(1, 2, 3).forEach(n -> cluster.start(n, cluster.settings(n, 1, 2, 3).workers(2)));
      cluster.awaitHealthy(1, 2, 3);
      List<Future<?>> writers = new ArrayList<>();
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        for (int teller = 0; teller < TELLERS; teller++) {
          SplittableRandom random = new SplittableRandom(teller);
          writers.add(threads.submit(() -> transferUntilStopped(client, random)));
        }
        writers.add(threads.submit(() -> stepUntilStopped(client)));
        BackupTarget source = targetOf(cluster);
        for (int i = 0; i < BACKUPS; i++) {
          boolean failsOver = i == BACKUPS - 1;
          check(
              source,
              () -> {
                if (failsOver) {
                  cluster.halt(1);
                }
                return awaitSteps();
              });
        }
        stopped = true;
        for (Future<?> writer : writers) {
          writer.get();
        }
      }
    } finally {
      stopped = true;
      threads.shutdown();
    }
  }

  @Test
  void aClusterWithTooFewCopiesToTakeWritesCanBeBackedUp() throws Exception {
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      IntStream.of(1, 2, 3)
          .forEach(
              n -> cluster.start(n, cluster.settings(n, 1, 2, 3).parse(Settings.MIN_IN_SYNC, "3")));
      cluster.awaitHealthy(1, 2, 3);
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        Clusters.stock(client, 1);
      }
      cluster.halt(3);
      assertEquals(1, Backup.stream(targetOf(cluster), new ByteArrayOutputStream()).entries());
    }
  }

  /** {@code midway} runs once the scan has begun, and returns a step that the cut must follow. */
  private void check(BackupTarget source, Callable<Long> midway) throws Exception {
    awaitSteps();
    long[] leastStep = {0};
    ByteArrayOutputStream out =
        new ByteArrayOutputStream() {
          @Override
          public synchronized void write(byte[] bytes, int offset, int length) {
            if (leastStep[0] == 0 && size() > 100) {
              leastStep[0] = assertDoesNotThrow(midway::call);
            }
            super.write(bytes, offset, length);
          }
        };
    Backup.stream(source, out);
    try (Node node =
            Node.start(NodeSettings.builder().port(0).fabrics(List.of("tcp")).workers(1).build());
        BatonClient restored = BatonClient.connect("127.0.0.1:" + node.port())) {
      Restore.run(
          BackupTargets.of(node), Path.of("stdin"), new ByteArrayInputStream(out.toByteArray()));
      assertEquals(
          0, IntStream.range(0, ACCOUNTS).mapToLong(i -> number(restored.get(account(i)))).sum());
      List<Long> last =
          IntStream.range(0, STEPS)
              .mapToObj(i -> number(restored.get(stepKey(i))))
              .sorted()
              .toList();
      assertEquals(STEPS - 1, last.get(STEPS - 1) - last.get(0), last::toString);
      assertTrue(leastStep[0] > 0 && last.get(STEPS - 1) >= leastStep[0]);
    }
  }

  private long awaitSteps() throws Exception {
    long wanted = steps.get() + STEPS;
    Rig.eventually("writes go on", () -> steps.get() >= wanted);
    return wanted;
  }

  /** An account with no money is deleted, so keys come and go. */
  private void transferUntilStopped(BatonClient client, SplittableRandom random) {
    while (!stopped) {
      int[] both = random.ints(0, ACCOUNTS).distinct().limit(2).toArray();
      client.transact(
          tx -> {
            for (int side = 0; side < 2; side++) {
              long balance = number(tx.get(account(both[side]))) + 2L * side - 1;
              if (balance == 0) {
                tx.delete(account(both[side]));
              } else {
                tx.put(account(both[side]), bytes(Long.toString(balance)));
              }
            }
            return null;
          });
    }
  }

  /** At any moment these keys hold the latest numbers, with no gap. */
  private void stepUntilStopped(BatonClient client) {
    for (long step = 1; !stopped; step++) {
      client.put(stepKey(step % STEPS), bytes(Long.toString(step)));
      steps.set(step);
    }
  }

  private static BackupTarget targetOf(LoopbackCluster cluster) {
    return new BackupTarget(
        BatonClient.builder().nodes(cluster.addresses(1, 2, 3)).timeout(Duration.ofSeconds(60)),
        () -> cluster.admin(1, 2, 3));
  }

  private static byte[] account(int number) {
    return bytes("account" + number);
  }

  private static byte[] stepKey(long number) {
    return bytes("step" + number);
  }

  private static long number(byte[] value) {
    return value == null ? 0 : Long.parseLong(new String(value, UTF_8));
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
