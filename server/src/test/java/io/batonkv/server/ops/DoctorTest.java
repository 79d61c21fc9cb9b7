package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.StockLibrary;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class DoctorTest {
  private static final String PORT = "sys/class/infiniband/mlx5_0/ports/1/";

  @TempDir Path root;

  @Test
  void theCommandPrintsEachFailureWithItsFixAndExitsWithOne() throws Exception {
    Files.writeString(root.resolve("libdisni.so"), "");
    Files.writeString(root.resolve("node.conf"), "max-links = 1\nregion-size = 1MiB\nshm-dir = .");
    Map<String, String> variables = Map.of("LD_LIBRARY_PATH", root.toString());
    try (var doctor =
        new ChildProcess(Baton.class, root, variables, "doctor", "--config", "node.conf")) {
      String out = doctor.assertExits(1).out();
      assertTrue(
          out.matches("(?s).*FAIL +library +Cannot load [^\\n]*libdisni.so[^\\n]*\\n +Fix: .*"),
          out);
      assertTrue(out.endsWith("tcp and shm still work.\n"), out);
      assertFalse(doctor.err().contains("\tat "), doctor.err());
    }
  }

  @Test
  void aStockLibraryIsNotedForItsLackOfDatagrams() throws Exception {
    StockLibrary.writeTo(root);
    Map<String, String> variables = Map.of("LD_LIBRARY_PATH", root.toString());
    try (var doctor = new ChildProcess(Baton.class, root, variables, "doctor", "--fabrics=rdma")) {
      doctor.awaitOutput("locked memory");
      assertTrue(
          doctor.out().matches("(?s).*note +library [^\\n]*uses turns alone.*"), doctor.out());
    }
  }

  @Test
  void aBareJvmIsToldOfEveryPackageThatTheBuildGrants() throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String classPath = System.getProperty("java.class.path");
    ProcessBuilder bare =
        new ProcessBuilder(
            java, "-cp", classPath, Baton.class.getName(), "doctor", "--fabrics=tcp");
    bare.environment().clear();
    try (var doctor = new ChildProcess(bare, root)) {
      String out = doctor.assertExits(1).out();
      ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
          .filter(flag -> flag.matches("--add-(exports|opens)=.*"))
          .forEach(flag -> assertTrue(out.contains(flag.replaceFirst("=", " ")), flag));
    }
  }

  @Test
  void aReadOfOtherBytesFails() throws IOException {
    ShmListener shm = new ShmListener(root, LoopbackLink.REGION_BYTES, null);
    shm.region().growTo(LoopbackLink.REGION_BYTES);
    RegionMemory other = new RegionMemory(LoopbackLink.REGION_BYTES);
    assertEquals(
        "a READ returned the wrong bytes",
        assertThrows(IOException.class, () -> LoopbackLink.read(shm, other, List.of()))
            .getMessage());
  }

  @Test
  void aCheckThatHangsIsAFailure() {
    List<DoctorFinding> findings = new ArrayList<>();
    CompletableFuture<DoctorFinding> stuck = new CompletableFuture<>();
    assertFalse(
        new CheckRunner(Duration.ofMillis(10), (subject, finding) -> findings.add(finding))
            .check("driver", "reload it", stuck::get));
    assertEquals(List.of(DoctorFinding.failure("no answer within 10ms", "reload it")), findings);
    stuck.cancel(true);
  }

  @Test
  void eachThingThatADeviceLacksIsNamedInTurn() throws IOException {
    DeviceCheck devices = new DeviceCheck(new KernelFiles(root));
    assertFirstFailure("no RDMA device", devices.check());
    write(PORT + "state", "2: INIT");
    assertFirstFailure("no InfiniBand or RoCE port is active", devices.check());
    write(PORT + "state", "4: ACTIVE");
    assertFirstFailure("has no rdma_cm", devices.check());
    write("dev/infiniband/rdma_cm", "");
    assertFirstFailure("has no uverbs", devices.check());
    write("dev/infiniband/uverbs0", "");
    write(PORT + "link_layer", "Ethernet");
    write(PORT + "rate", "100 Gb/sec");
    write(PORT + "gids/0", "0000:0000:0000:0000:0000:ffff:c000:0201");
    write(PORT + "gid_attrs/types/0", "RoCE v2");
    write(PORT + "gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
    assertEquals(
        List.of(
            DoctorFinding.ok(
                "mlx5_0 port 1 is ACTIVE, Ethernet, 100 Gb/sec; GIDs: 192.0.2.1 (RoCE v2)")),
        devices.check());
    write("sys/class/infiniband/mlx5_0/node_type", "4: RNIC");
    assertFirstFailure("no InfiniBand or RoCE port is active", devices.check());
  }

  @Test
  void hugePagesAreJudgedByTheKernelsCountForTheRegionsKindOfMemory() throws IOException {
    for (boolean shared : List.of(true, false)) {
      write("proc/self/smaps_rollup", "AnonHugePages: 4096 kB\nShmemPmdMapped: 0 kB");
      RegionMemory region = new RegionMemory(RegionMemory.BLOCK_BYTES);
      region.addPinner(
          end -> {
            if (end == RegionMemory.BLOCK_BYTES) {
              write("proc/self/smaps_rollup", "AnonHugePages: 4096 kB\nShmemPmdMapped: 2048 kB");
            }
          });
      assertEquals(
          shared ? DoctorFinding.Verdict.OK : DoctorFinding.Verdict.NOTE,
          HugePageCheck.check(new KernelFiles(root), region, shared).verdict());
    }
  }

  @Test
  void limitsAreJudgedByTheNodesSettings() throws IOException {
    write(
        "proc/self/limits",
        "Max open files  4096  4096  files\nMax locked memory  67108864  unlimited  bytes");
    ProcessLimits usual = new ProcessLimits(new KernelFiles(root), NodeSettings.builder().build());
    ProcessLimits small =
        new ProcessLimits(
            new KernelFiles(root),
            NodeSettings.builder()
                .workers(1)
                .regionSize(32 << 20)
                .set(Settings.MAX_LINKS, 100)
                .build());
    assertFirstFailure("is 4096, and a node with 32768 links", List.of(usual.descriptors()));
    assertFalse(small.descriptors().failed());
    assertFalse(small.lockedMemory(1).failed());
    assertFirstFailure(
        "is 64 MiB, and a node needs about 103.1 MiB", List.of(small.lockedMemory(2)));

    write("proc/self/status", "CapEff:\t0000000000004000");
    write("proc/self/uid_map", "0 0 4294967295");
    assertEquals(DoctorFinding.Verdict.NOTE, usual.lockedMemory(1).verdict());
    write("proc/self/uid_map", "0 1000 1");
    assertTrue(usual.lockedMemory(1).failed());
  }

  private void write(String file, String line) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), line + "\n");
  }

  private static void assertFirstFailure(String cause, List<DoctorFinding> findings) {
    DoctorFinding first = findings.stream().filter(DoctorFinding::failed).findFirst().orElseThrow();
    assertTrue(first.text().contains(cause), first.text());
  }
}
