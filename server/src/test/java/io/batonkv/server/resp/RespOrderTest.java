package io.batonkv.server.resp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * One connection's pipelines take effect in order and once, while a node grows into a cluster and
 * loses a member.
 */
@Timeout(180)
class RespOrderTest {
  private static final int KEYS = 12;

  @TempDir Path directory;

  private final AtomicBoolean stop = new AtomicBoolean();
  private final AtomicInteger rounds = new AtomicInteger();

  @Test
  void noWriteIsSeenBeforeAnEarlierOneAndNoneFails() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (RespNodes cluster = new RespNodes()) {
      Node first = cluster.add(settings(0));
      List<Future<?>> work =
          List.of(threads.submit(() -> write(first)), threads.submit(() -> read(first)));
      awaitRounds(work);
      cluster.add(settings(1).workers(2));
      cluster.add(settings(2));
      cluster.awaitBalance();
      awaitRounds(work);
      cluster.nodes.get(1).closeWithoutHandover();
      awaitRounds(work);
      stop.set(true);
      for (Future<?> each : work) {
        each.get();
      }
    } finally {
      threads.shutdownNow();
    }
  }

  private NodeSettings.Builder settings(int node) {
    return RespNodes.settings().dataDir(directory.resolve("" + node));
  }

  private void awaitRounds(List<Future<?>> work) throws Exception {
    int goal = rounds.get() + 20;
    Rig.eventually(
        "the writer goes on", () -> rounds.get() >= goal || work.stream().anyMatch(Future::isDone));
  }

  private boolean write(Node node) throws IOException {
    try (RespTestClient client = new RespTestClient(node)) {
      while (!stop.get()) {
        int round = rounds.incrementAndGet();
        client.send(
            IntStream.range(0, KEYS)
                .mapToObj(i -> "INCR k" + i + "\r\n")
                .collect(Collectors.joining()));
        for (int i = 0; i < KEYS; i++) {
          assertEquals(":" + round, client.read());
        }
      }
      return true;
    }
  }

  /**
   * It reads one key at a time, from the last to the first, so that no transaction hides a slip.
   */
  private boolean read(Node node) throws IOException {
    try (RespTestClient client = new RespTestClient(node)) {
      while (!stop.get()) {
        long later = 0;
        for (int i = KEYS - 1; i >= 0; i--) {
          String reply = client.call("GET", "k" + i).toString();
          long count = reply.equals("nil") ? 0 : Long.parseLong(reply.substring(1));
          assertTrue(count >= later, "k" + i + " is " + count + ", and the next was " + later);
          later = count;
        }
      }
      return true;
    }
  }
}
