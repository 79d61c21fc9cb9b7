package io.batonkv.server.crash;

import io.batonkv.client.BatonClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("rdma")
class KillRdmaTest {
  /** The lease spans many GETs even in the guest, and each start waits it out. */
  private static final Duration LEASE = Duration.ofSeconds(3);

  private static final int GETS = 100;

  private final AcknowledgedWrites ledger = new AcknowledgedWrites();
  private final List<ExpectedValue> keys = Stream.generate(ledger::newKey).limit(10).toList();

  @Test
  void oneSidedGetsAreNeverStaleAcrossAKill(@TempDir Path scratch) throws Exception {
    try (KillableNode node = new KillableNode(scratch, "rdma")) {
      node.start("--workers 1 --lease " + LEASE.toSeconds() + "s").awaitReady();
      try (BatonClient writer = node.connect(KillableNode.PATIENCE);
          BatonClient reader = node.connect(KillableNode.PATIENCE)) {
        overwrite(writer, 0);
        awaitOneSidedGets(reader);
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> reading =
            CompletableFuture.runAsync(
                () -> {
                  while (!done.get()) {
                    keys.forEach(key -> AcknowledgedWrites.read(reader, key));
                  }
                },
                task -> new Thread(task).start());

        overwrite(writer, 1);
        node.kill();
        try (Node successor = startHere(node)) {
          ledger.audit(writer);
          overwrite(writer, 2);
          done.set(true);
          Rig.await(reading);
          awaitOneSidedGets(reader);
        }
      }
    }
  }

  /** In the guest, loading a node's classes into another JVM takes longer than all the rest. */
  private static Node startHere(KillableNode killed) throws IOException {
    return Node.start(
        NodeSettings.builder()
            .port(killed.port)
            .dataDir(killed.data)
            .fabrics(List.of("rdma"))
            .workers(1)
            .regionSize(4 << 20)
            .lease(LEASE)
            .build());
  }

  /** Over the rounds, a key changes between absent, small, and too large for a bucket. */
  private void overwrite(BatonClient writer, int round) {
    for (int i = 0; i < keys.size(); i++) {
      switch ((i + round) % 3) {
        case 0 -> AcknowledgedWrites.delete(writer, keys.get(i));
        case 1 -> AcknowledgedWrites.put(writer, keys.get(i), Rig.randomBytes(16, i));
        default -> AcknowledgedWrites.put(writer, keys.get(i), Rig.randomBytes(2000, i));
      }
    }
  }

  /** A GET by RPC takes two SENDs. */
  private void awaitOneSidedGets(BatonClient reader) throws Exception {
    Rig.eventually(
        "one-sided GETs",
        () -> {
          long sends = KernelCounters.sendsReceived();
          for (int i = 0; i < GETS; i++) {
            AcknowledgedWrites.read(reader, keys.get(i % keys.size()));
          }
          return KernelCounters.sendsReceived() - sends < GETS / 10;
        });
  }
}
