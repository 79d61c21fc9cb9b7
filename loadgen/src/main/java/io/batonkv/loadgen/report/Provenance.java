package io.batonkv.loadgen.report;

import static java.util.stream.Collectors.joining;

import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Printable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Where a report came from, so that a reader can judge it and repeat it.
 *
 * @param command as a shell would take it
 * @param host its processor, system and JVM
 */
public record Provenance(String command, String version, String host) {
  private static final Path CPU_INFO = Path.of("/proc/cpuinfo");

  /** Of this process, which was started as {@code baton-loadgen} with the arguments. */
  public static Provenance of(List<String> arguments) throws IOException {
    return new Provenance(
        arguments.stream().map(Provenance::quote).collect(joining(" ", "baton-loadgen ", "")),
        new Commands.Version().getVersion()[0],
        "%d cores of %s, %s %s, Java %s"
            .formatted(
                Runtime.getRuntime().availableProcessors(),
                processor(),
                System.getProperty("os.name"),
                System.getProperty("os.version"),
                System.getProperty("java.version")));
  }

  /** For people, a line each. */
  public List<String> lines() {
    return List.of("command: " + Printable.text(command), "version: " + version, "host: " + host);
  }

  private static String quote(String word) {
    return word.matches("[\\w,./:=+@%-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }

  /** Only Linux on some processors gives a model's name. */
  private static String processor() throws IOException {
    List<String> lines = Files.exists(CPU_INFO) ? Files.readAllLines(CPU_INFO) : List.of();
    return lines.stream()
        .filter(line -> line.startsWith("model name"))
        .map(line -> line.substring(line.indexOf(':') + 1).strip())
        .findFirst()
        .orElse(System.getProperty("os.arch"));
  }
}
