package io.batonkv.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A command in a JVM of its own, as a user would run it, with its output kept in files. */
public final class ChildProcess implements AutoCloseable {
  private final Process process;
  private final Path out;
  private final Path err;

  /** The child's temporary files go to {@code directory/tmp}, where a test can look for them. */
  public ChildProcess(Class<?> main, Path directory, Map<String, String> variables, String... args)
      throws IOException {
    this(jvm(main, directory, variables, args), directory);
  }

  /** Any command. Its output goes to files in the directory. */
  public ChildProcess(ProcessBuilder command, Path directory) throws IOException {
    out = Files.createTempFile(directory, "out", "");
    err = Files.createTempFile(directory, "err", "");
    process = command.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
  }

  public static ProcessBuilder jvm(
      Class<?> main, Path directory, Map<String, String> variables, String... args)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> flag.matches("--add-.*|--enable-native.*|-D(sun.misc|chronicle).*"))
        .forEach(command::add);
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.add("-Djava.io.tmpdir=" + Files.createDirectories(directory.resolve("tmp")));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(args));
    // The shell expands escapes, so that arguments reach the child whatever this JVM's locale is.
    command.addAll(
        0,
        List.of(
            "sh",
            "-c",
            "for a; do shift; set -- \"$@\" \"$(printf %b \"$a\")\"; done; exec \"$@\"",
            "sh"));
    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().keySet().removeIf(name -> name.matches("BATON_.*|.*JAVA.*_OPTIONS"));
    builder.environment().putAll(variables);
    return builder;
  }

  public long pid() {
    return process.pid();
  }

  public ChildProcess input(byte[] bytes) throws IOException {
    try (var stdin = process.getOutputStream()) {
      stdin.write(bytes);
    }
    return this;
  }

  /** Waits until stdout or stderr has the text. */
  public void awaitOutput(String text) throws IOException, InterruptedException {
    while (!(out() + err()).contains(text)) {
      assertTrue(process.isAlive(), err());
      Thread.sleep(20);
    }
  }

  /** Sends SIGTERM. */
  public ChildProcess terminate() {
    process.destroy();
    return this;
  }

  public ChildProcess assertExits(int status) throws IOException, InterruptedException {
    assertEquals(status, process.waitFor(), err());
    return this;
  }

  /** The status, nothing on stdout, and one line on stderr that names the cause. */
  public void assertFails(int status, String cause) throws IOException, InterruptedException {
    assertExits(status);
    assertEquals("", out());
    assertEquals(1, err().lines().count(), err());
    assertTrue(err().contains(cause), err());
  }

  public byte[] outBytes() throws IOException {
    return Files.readAllBytes(out);
  }

  public String out() throws IOException {
    return new String(outBytes(), UTF_8);
  }

  public String err() throws IOException {
    return new String(Files.readAllBytes(err), UTF_8);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
