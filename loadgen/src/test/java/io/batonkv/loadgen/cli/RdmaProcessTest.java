package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.cli.ChildProcess;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.KernelCounters;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** A node and its clients as separate processes on real verbs, started by the launchers. */
@Tag("rdma")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RdmaProcessTest {

  private Path directory;
  private ChildProcess node;

  int links() {
    return 100;
  }

  /** Loading them takes longer in the guest than the workload does. */
  int keys() {
    return 1000;
  }

  @BeforeAll
  void startNode(@TempDir Path directory) throws Exception {
    this.directory = directory;
    node =
        run(
            "exec scripts/baton server --in-memory --port 0 --fabrics rdma,tcp --region-size 16m --lease 60s");
  }

  @AfterAll
  void stopNode() throws Exception {
    try (ChildProcess stopping = node) {
      stopping.awaitOutput("ready");
      stopping.terminate().assertExits(0);
    }
  }

  @Test
  void manyLinksRunWorkloadBWithNoError() throws Exception {
    node.awaitOutput("ready");
    long before = KernelCounters.connectionsOf(node.pid());
    try (ChildProcess load =
        loadgen(
            "--clients %d --keys %d --depth 2 --warmup 0s --duration 8s --json -"
                .formatted(links(), keys()))) {
      load.awaitOutput("loading");
      assertEquals(before + links(), KernelCounters.connectionsOf(node.pid()));
      String json = load.assertExits(0).out();

      assertTrue(json.contains("\"errors\": 0,") && json.contains("\"verifyFailures\": 0,"), json);
      assertFalse(
          json.contains("\"ops\": 0,") || json.contains("\"oneSidedGetShare\": 0.0,"), json);
    }
    Rig.eventually("the links' end", () -> KernelCounters.connectionsOf(node.pid()) == before);
  }

  @Test
  void aKilledClientLeavesNothingOnTheNode() throws Exception {
    try (ChildProcess load = loadgen("--clients 20 --value-size 100k --keys 20 --duration 10m")) {
      load.awaitOutput("ops/s");
      assertTrue(KernelCounters.connectionsOf(node.pid()) >= 20);
    }
    Rig.eventually("the links' end", () -> KernelCounters.connectionsOf(node.pid()) == 0);
    assertFalse(node.err().contains("ERROR"), node.err());
  }

  @Test
  @Tag("soak")
  void aLowLimitOnLockedMemoryIsNamedWithItsFix() throws Exception {
    // Root ignores the limit unless it gives up the capability.
    String limited =
        "ulimit -l 64; [ $(id -u) = 0 ] && drop='setpriv --bounding-set -ipc_lock'; exec $drop ";
    try (ChildProcess refused =
        run(
            limited
                + "scripts/baton server --in-memory --port 0 --fabrics rdma --region-size 1m")) {
      refused.assertExits(3);
      String expected = "(?s).*needs at least 1\\d{6} bytes.*is 65536 bytes.*ulimit -l unlimited.*";
      assertTrue(refused.err().matches(expected), refused.err());
    }
  }

  @Test
  @Tag("soak")
  void aMissingJvmFlagIsNamed() throws Exception {
    // On a class path, the jar's manifest does not supply the flag.
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    try (ChildProcess refused =
        run(
            "exec "
                + java
                + " -cp 'server/target/lib/*' io.batonkv.server.cli.Baton get k --fabric rdma --timeout 60s --nodes "
                + address())) {
      refused.assertExits(3);
      assertTrue(
          refused.err().contains("--add-exports java.base/sun.nio.ch=ALL-UNNAMED"), refused.err());
    }
  }

  private ChildProcess loadgen(String flags) throws Exception {
    return run(
        "exec scripts/baton-loadgen run --fabric rdma --workload b --verify --nodes "
            + address()
            + " "
            + flags);
  }

  /** Waits for the node, whose start overlaps any test that does not need it. */
  private String address() throws Exception {
    node.awaitOutput("ready");
    return node.out().replaceAll("(?s).* on (\\S+) .*", "$1");
  }

  private ChildProcess run(String shellLine) throws IOException {
    return new ChildProcess(new ProcessBuilder("bash", "-c", shellLine), directory);
  }
}
