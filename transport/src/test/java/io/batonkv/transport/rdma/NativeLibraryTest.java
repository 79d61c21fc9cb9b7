package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.disni.verbs.RdmaVerbs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A JVM loads a library once and cannot change its flags, so each case has a JVM of its own. */
@EnabledOnOs(OS.LINUX)
final class NativeLibraryTest {
  private static final String FLAG = "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED";
  private static final String LOADED = "DiSNI is usable";
  private static final String RESOURCE = "linux-" + System.getProperty("os.arch") + "/libdisni.so";

  @TempDir Path directory;
  @TempDir Path logs;
  private final Map<String, String> variables = new HashMap<>(Map.of("LC_ALL", "C"));

  @Test
  void loadsFromTheJarAndLeavesNoFile() throws Exception {
    assumeBuiltWithLibrary();
    assertPrints(LOADED, FLAG, "-Djava.io.tmpdir=" + directory);
    assertArrayEquals(new String[0], directory.toFile().list());
  }

  @Test
  void prefersTheLibraryPathToTheJar() throws Exception {
    Files.write(directory.resolve("libdisni.so"), builtLibrary());
    assertPrints(LOADED, FLAG, "-Djava.library.path=" + directory, missingTemporaryDirectory());
  }

  @Test
  void namesTheMissingJvmFlag() throws Exception {
    assertPrints("--add-exports java.base/sun.nio.ch=ALL-UNNAMED");
  }

  @Test
  void saysWhatToInstallWhenTheBuildHasNoLibrary() throws Exception {
    assertPrints("no libdisni.so for linux-vax. Install gcc", FLAG, "-Dos.arch=vax");
  }

  @Test
  void saysWhatToInstallWhenRdmaCoreIsMissing() throws Exception {
    // The same library, asking for a version of libibverbs that no machine has.
    String library = new String(builtLibrary(), ISO_8859_1);
    Files.writeString(
        directory.resolve("libdisni.so"),
        library.replace("libibverbs.so.1", "libibverbs.so.X"),
        ISO_8859_1);
    assertPrints("Install rdma-core", FLAG, "-Djava.library.path=" + directory);
  }

  @Test
  void namesABrokenLibraryOnTheLibraryPath() throws Exception {
    Path broken = Files.writeString(directory.resolve("libdisni.so"), "not a library");
    assertPrints("Cannot load " + broken, FLAG, "-Djava.library.path=" + directory);
  }

  @Test
  void namesAnUnwritableTemporaryDirectory() throws Exception {
    assumeBuiltWithLibrary();
    assertPrints("Name a writable one with -Djava.io.tmpdir", FLAG, missingTemporaryDirectory());
  }

  @Test
  void namesATemporaryDirectoryMountedNoexec() throws Exception {
    assumeBuiltWithLibrary();
    assumeTrue(
        Files.readAllLines(Path.of("/proc/mounts")).stream()
            .anyMatch(mount -> mount.matches("\\S+ /dev/shm \\S+ rw\\S*,noexec.*")),
        "/dev/shm is not mounted noexec here");
    assertPrints("/dev/shm, which is mounted noexec", FLAG, "-Djava.io.tmpdir=/dev/shm");
  }

  @Test
  void memoryOfARemovedDeviceCountsAsUnpinnedAndOtherErrorsDoNot() throws Exception {
    assumeBuiltWithLibrary();
    // It stands in for libibverbs, and fails with the error number that it is given as a region.
    Path source =
        Files.writeString(
            directory.resolve("failing.c"), "int ibv_dereg_mr(long mr) { return mr; }");
    Path failing = directory.resolve("failing.so");
    ProcessBuilder compiler =
        new ProcessBuilder("cc", "-shared", "-fPIC", "-o", failing.toString(), source.toString());
    assertEquals(0, compiler.inheritIO().start().waitFor());
    variables.put("LD_PRELOAD", failing.toString());

    assertPrints("ibv_dereg_mr: Device or resource busy", FLAG, "-Dunpin=true");
  }

  private String missingTemporaryDirectory() {
    return "-Djava.io.tmpdir=" + directory.resolve("missing");
  }

  private static void assumeBuiltWithLibrary() {
    assumeTrue(NativeLibrary.class.getResource(RESOURCE) != null, "built without a C compiler");
  }

  private static byte[] builtLibrary() throws IOException {
    assumeBuiltWithLibrary();
    try (InputStream in = NativeLibrary.class.getResourceAsStream(RESOURCE)) {
      return in.readAllBytes();
    }
  }

  private void assertPrints(String expected, String... jvmFlags) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    // Hides a stock library that this machine may have; a later flag overrides it.
    command.add("-Djava.library.path=");
    command.addAll(List.of(jvmFlags));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Child.class.getName()));
    Path log = logs.resolve("child.log");
    ProcessBuilder jvm = new ProcessBuilder(command);
    jvm.environment().putAll(variables);
    Process child = jvm.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      assertTrue(child.waitFor(60, TimeUnit.SECONDS), "the child JVM did not end");
    } finally {
      child.destroyForcibly();
    }
    String output = Files.readString(log);
    assertTrue(child.exitValue() == 0 && output.contains(expected), output);
  }

  static final class Child {
    private static final int EIO = 5;
    private static final int EBUSY = 16;

    private Child() {}

    public static void main(String[] args) {
      try {
        NativeLibrary.load();
        NativeLibrary.load();
        // Runs DiSNI's own loadLibrary and its first native calls, which need no device.
        RdmaVerbs.open();
        if (Boolean.getBoolean("unpin")) {
          DisniInternals.dispatcher()._deregMr(EIO);
          DisniInternals.dispatcher()._deregMr(EBUSY);
        }
        System.out.println(LOADED);
      } catch (IOException e) {
        System.out.println(e.getMessage());
      }
    }
  }
}
