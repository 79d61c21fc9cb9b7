package io.batonkv.server.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.ops.BackupFuzzTarget;
import io.batonkv.server.persist.JournalFuzzTarget;
import io.batonkv.server.replication.ReplicationFuzzTarget;
import io.batonkv.server.resp.RespFuzzTarget;
import io.batonkv.server.serve.ReplyFuzzTarget;
import io.batonkv.server.serve.RequestFuzzTarget;
import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What Jazzer calls, by the names of the methods. See {@code scripts/fuzz}. */
public final class FuzzDriver {
  static final Map<String, FuzzTarget> TARGETS =
      Map.of(
          "log",
          new JournalFuzzTarget(JournalFuzzTarget.Start.LOG),
          "snapshot",
          new JournalFuzzTarget(JournalFuzzTarget.Start.SNAPSHOT),
          "backup",
          new BackupFuzzTarget(),
          "requests",
          new RequestFuzzTarget(),
          "replies",
          new ReplyFuzzTarget(),
          "replication",
          new ReplicationFuzzTarget(),
          "redis",
          new RespFuzzTarget());

  /**
   * Between the parts of an input. With lengths instead, one inserted byte would spoil the rest.
   */
  private static final String SEPARATOR = "\n~~\n";

  private static FuzzTarget chosen;

  private FuzzDriver() {}

  /** Takes a target's name, and a directory to which it adds that target's sound inputs. */
  public static void fuzzerInitialize(String[] arguments) throws IOException {
    chosen = TARGETS.get(arguments[0]);
    int number = 0;
    for (List<byte[]> parts : chosen.soundInputs()) {
      assertTrue(chosen.accepts(parts), "sound input " + number + " was refused");
      Files.write(Path.of(arguments[1], "sound-" + number++), join(parts));
    }
  }

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    run(chosen, input);
  }

  static boolean run(FuzzTarget target, byte[] input) throws IOException {
    List<byte[]> parts =
        Stream.of(new String(input, ISO_8859_1).split(SEPARATOR, -1))
            .map(part -> part.getBytes(ISO_8859_1))
            .toList();
    long before = Fuzzer.allocatedBytes();
    boolean accepted = target.accepts(parts);
    long bytes = Fuzzer.allocatedBytes() - before;
    if (bytes >= target.maxAllocatedBytes(parts)) {
      // The first input to take some path also pays for loading its classes.
      before = Fuzzer.allocatedBytes();
      target.accepts(parts);
      bytes = Fuzzer.allocatedBytes() - before;
    }
    assertTrue(bytes < target.maxAllocatedBytes(parts), "it allocated " + bytes + " bytes");
    return accepted;
  }

  static byte[] join(List<byte[]> parts) {
    return parts.stream()
        .map(part -> new String(part, ISO_8859_1))
        .collect(joining(SEPARATOR))
        .getBytes(ISO_8859_1);
  }
}
