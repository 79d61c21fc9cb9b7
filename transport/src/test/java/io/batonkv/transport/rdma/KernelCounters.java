package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The kernel's own counts, which owe nothing to Baton's. */
public final class KernelCounters {
  private KernelCounters() {}

  public static long queuePairs() throws IOException {
    return queuePairsOf(ProcessHandle.current().pid(), "").size();
  }

  /** Leaves out the ports for datagrams, which outlast the links that they serve. */
  public static long connectionsOf(long pid) throws IOException {
    return queuePairsOf(pid, "RC").size();
  }

  /** The kernel's line for each of a process's queue pairs of a type, with its packet numbers. */
  public static List<String> queuePairsOf(long pid, String type) throws IOException {
    // What the kernel calls a queue pair's pid is that of the thread which made it.
    return Pattern.compile("(?m)^.* type " + type + ".* pid (\\d+) .*")
        .matcher(rdma("resource", "show", "qp"))
        .results()
        .filter(owner -> Files.exists(Path.of("/proc/" + pid + "/task/" + owner.group(1))))
        .map(MatchResult::group)
        .toList();
  }

  /** Soft-RoCE counts these; a device that does not gives zero. */
  public static long sendsReceived() throws IOException {
    return Pattern.compile("rdma_recvs (\\d+)")
        .matcher(rdma("statistic", "show"))
        .results()
        .mapToLong(count -> Long.parseLong(count.group(1)))
        .sum();
  }

  /** Deletes a device of the guest. That returns only when every process has let go of it. */
  public static void deleteDevice(int number) throws Exception {
    change("link", "delete", "rxe" + number);
  }

  public static void addDevice(int number) throws Exception {
    change("link", "add", "rxe" + number, "type", "rxe", "netdev", "rail" + number);
  }

  public static long descriptors() throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
      return open.count();
    }
  }

  public static long pinnedKib() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*VmPin:\\s+(\\d+).*", "$1"));
  }

  private static void change(String... arguments) throws Exception {
    List<String> command = Stream.concat(Stream.of("rdma"), Stream.of(arguments)).toList();
    Process process = new ProcessBuilder(command).inheritIO().start();
    assertTrue(process.waitFor(Rig.PATIENCE.toSeconds(), SECONDS), command + " hangs");
    assertEquals(0, process.exitValue());
  }

  private static String rdma(String... arguments) throws IOException {
    List<String> command = Stream.concat(Stream.of("rdma"), Stream.of(arguments)).toList();
    return new String(new ProcessBuilder(command).start().getInputStream().readAllBytes(), UTF_8);
  }
}
