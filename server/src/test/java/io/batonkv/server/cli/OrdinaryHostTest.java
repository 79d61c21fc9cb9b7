package io.batonkv.server.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A node and its doctor on hosts that are set up unlike a developer's. */
@Timeout(120)
class OrdinaryHostTest {
  private static final String FLAGS = " --port=0 --fabrics=tcp --max-data=8m --max-links=1";

  /** The child's temporary directory is tmp, within its working directory. */
  private static final String HARDEN =
      """
      for place in tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec tmpfs $place; done
      mount -t tmpfs -o ro tmpfs work
      cd work
      """;

  @TempDir Path directory;

  @Test
  void aNodeStartsInALocaleWithOtherDigits() throws Exception {
    Map<String, String> arabic =
        Map.of("JAVA_TOOL_OPTIONS", "-Duser.language=ar -Duser.country=EG");
    try (ChildProcess node =
        new ChildProcess(Baton.class, directory, arabic, words("server --data-dir=data"))) {
      node.awaitOutput(" with tcp\n");
      node.terminate().assertExits(0);
      try (Stream<Path> files = Files.walk(directory.resolve("data"))) {
        String all = node.out() + node.err() + files.toList();
        assertEquals("", all.replaceAll("\\p{ASCII}", ""), all);
      }
    }
  }

  @Test
  void aNodeStartsWithANoexecTemporaryDirectoryAndAReadOnlyWorkingOne() throws Exception {
    try (ChildProcess node = hardened("", "server --data-dir=../data")) {
      node.awaitOutput(" with tcp\n");
    }
  }

  @Test
  void whereNoNativeCodeMayRunTheNodeAndTheDoctorSayWhy() throws Exception {
    String noexecData = "mount -t tmpfs -o noexec tmpfs ../data";
    try (ChildProcess node = hardened(noexecData, "server --data-dir=../data");
        ChildProcess doctor = hardened(noexecData, "doctor --data-dir=../data")) {
      for (String said : List.of(node.assertExits(3).err(), doctor.assertExits(1).out())) {
        assertTrue(said.contains("tmp: it is mounted noexec"), said);
        assertTrue(said.contains("work: Read-only file system"), said);
      }
    }
  }

  @Test
  void theDoctorFailsADataDirectoryThatTheNodeCannotMake() throws Exception {
    try (ChildProcess doctor = hardened("", "doctor")) {
      String said = doctor.assertExits(1).out();
      assertTrue(said.matches("(?s).*FAIL +data directory +[^\\n]*Read-only file system.*"), said);
    }
  }

  /** Skips the test where nothing can be mounted, except in CI. */
  private ChildProcess hardened(String more, String arguments) throws Exception {
    Files.createDirectories(directory.resolve("work"));
    Files.createDirectories(directory.resolve("data"));
    if (new ProcessBuilder("sh", "-c", "unshare -rm true").start().waitFor() != 0) {
      assertNotEquals("true", System.getenv("CI"), "cannot make a mount namespace");
      abort("cannot make a mount namespace");
    }
    return inNamespace(HARDEN + more, arguments);
  }

  private ChildProcess inNamespace(String setUp, String arguments) throws IOException {
    ProcessBuilder jvm = ChildProcess.jvm(Baton.class, directory, Map.of(), words(arguments));
    jvm.command().addAll(0, List.of("unshare", "-rm", "sh", "-ec", setUp + "\nexec \"$@\"", "sh"));
    return new ChildProcess(jvm, directory);
  }

  private static String[] words(String arguments) {
    return (arguments + FLAGS).split(" ", -1);
  }
}
