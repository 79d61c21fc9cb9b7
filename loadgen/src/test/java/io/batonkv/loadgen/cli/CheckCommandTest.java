package io.batonkv.loadgen.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.check.PowerSupply;
import io.batonkv.loadgen.check.Sandboxes;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.transport.link.Rig;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The check as users meet it, on a real cluster. */
@Timeout(600)
@EnabledOnOs(OS.LINUX)
class CheckCommandTest {
  @TempDir Path directory;

  /** The default seed is odd, so the first node, which is wiped, has no --join. */
  @Test
  void aClusterStaysLinearizableUnderFaults() throws Exception {
    Sandboxes.requirePowerCuts();
    String faults = "partition,kill,power,one-way,pause,wipe";
    try (ChildProcess check = check(Map.of(), "--duration 0 --resp --faults " + faults)) {
      awaitExit(check);
      String out = check.out();
      assertTrue(out.endsWith("\nPASSED\n"), out + check.err());
      String progress = check.assertExits(0).err();
      assertTrue(progress.contains("every key is read and written without "), progress);
      assertTrue(progress.contains("wipe: n1\n"), progress);
      for (String row : List.of("resp", "ledgers", "ranges", "watch", "backups")) {
        assertTrue(out.matches("(?s).*\n" + row + " +[1-9].*"), out);
      }
      for (String fault : faults.split(",", -1)) {
        assertTrue(out.matches("(?s).*\nfaults [^\n]*\\d " + fault + "[,;].*"), out);
      }
    }
    assertEquals(List.of(), checkDirectories());
  }

  @Test
  void aKilledCheckLeavesNoProcessFileOrLoopDevice() throws Exception {
    Sandboxes.require();
    List<ProcessHandle> started;
    try (ChildProcess check = check(Map.of(), "--duration 1h")) {
      started = awaitANode(check);
      assertEquals(1, checkDirectories().size());
      assertEquals(PowerSupply.whyUnavailable() == null, hasLoopDevice());
    }
    Rig.eventually("the check's end", () -> started.stream().noneMatch(CheckCommandTest::runs));
    Rig.eventually("the end of its loop devices", () -> !hasLoopDevice());
    assertEquals(List.of(), checkDirectories());
  }

  @Test
  void withoutNamespacesItSaysSoAndANodeThatDiesFailsIt() throws Exception {
    try (ChildProcess check = check(Map.of("PATH", onlyAShell()), "--faults join --seed 2")) {
      check.awaitOutput("all with --join [n1, n2, n3]");
      check.awaitOutput("healthy");
      // With most nodes left, the calls in flight end by a failover and not by their time-outs.
      awaitANode(check).stream()
          .filter(each -> isNode(each) && commandLine(each).contains("/n1/"))
          .forEach(ProcessHandle::destroyForcibly);
      String out = check.assertExits(1).out();
      assertTrue(out.startsWith("Partitions are left out: "), out);
      assertTrue(out.contains("n1 exited by itself, with status 137"), out);
      assertTrue(Files.exists(checkDirectories().get(0).resolve("n1.log")));
    }
  }

  @Test
  void whatCannotBeDoneIsRefusedBeforeAnyNodeStarts() throws Exception {
    Path own = Files.writeString(directory.resolve("own"), "");
    try (ChildProcess misspelt = check(Map.of(), "--faults kil");
        ChildProcess occupied = check(Map.of(), "--keep .");
        ChildProcess uncuttable = check(Map.of(), "--fabric rdma --faults pair");
        ChildProcess mountless = check(Map.of(), "--fabric rdma --faults power");
        ChildProcess connected = check(Map.of(), "--datagrams")) {
      connected.assertFails(2, "need --fabric rdma");
      misspelt.assertFails(2, "'kil' is not one of");
      assertTrue(occupied.assertExits(2).err().contains("is not empty"));
      uncuttable.assertFails(3, "cannot make the partitions");
      mountless.assertFails(3, "cannot make the power cuts");
    }
    assertTrue(Files.exists(own));
    assertFalse(Files.exists(directory.resolve("n1")));
  }

  private ChildProcess check(Map<String, String> variables, String flags) throws IOException {
    return new ChildProcess(Loadgen.class, directory, variables, ("check " + flags).split(" ", -1));
  }

  /** Whatever its status, since only stdout says why a check failed. */
  private static void awaitExit(ChildProcess check) throws Exception {
    Optional<ProcessHandle> process = ProcessHandle.of(check.pid());
    if (process.isPresent()) {
      process.get().onExit().get();
    }
  }

  private String onlyAShell() throws IOException {
    Path bin = Files.createDirectory(directory.resolve("bin"));
    Files.createSymbolicLink(bin.resolve("sh"), Path.of("/bin/sh"));
    return bin.toString();
  }

  /** Returns all of the check's processes. */
  private static List<ProcessHandle> awaitANode(ChildProcess check) throws Exception {
    check.awaitOutput("starting");
    while (true) {
      List<ProcessHandle> all = ProcessHandle.of(check.pid()).orElseThrow().descendants().toList();
      if (all.stream().anyMatch(CheckCommandTest::isNode)) {
        return all;
      }
      Thread.sleep(20);
    }
  }

  private static boolean isNode(ProcessHandle process) {
    return commandLine(process).contains("--data-dir=");
  }

  /** An orphan that has ended has no command line, whether or not anything has reaped it. */
  private static boolean runs(ProcessHandle process) {
    return process.isAlive() && !commandLine(process).isEmpty();
  }

  /** The JDK's own is cut short within the class path. */
  private static String commandLine(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/cmdline"));
    } catch (IOException ended) {
      return "";
    }
  }

  private boolean hasLoopDevice() {
    File[] devices = new File("/sys/block").listFiles();
    return Stream.of(devices).anyMatch(device -> imageOf(device).contains(directory.toString()));
  }

  private static String imageOf(File device) {
    try {
      return Files.readString(device.toPath().resolve("loop/backing_file"));
    } catch (IOException none) {
      return "";
    }
  }

  private List<Path> checkDirectories() throws IOException {
    try (Stream<Path> files = Files.list(directory.resolve("tmp"))) {
      return files.filter(file -> file.toString().contains("baton-check-")).toList();
    }
  }
}
