package io.batonkv.server.resp;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Sends the same commands to Baton and to a real Valkey, in pipelines of random depth, and compares
 * every reply. {@code -Dbaton.commands} and {@code -Dbaton.seed} choose a longer run, or another.
 */
@Timeout(3600)
class ValkeyDifferentialTest {
  private static final int COMMANDS = Integer.getInteger("baton.commands", 5000);
  private static final long SEED = Long.getLong("baton.seed", 1);
  private static final Set<String> TELL_TIMES = Set.of("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME");

  @TempDir Path directory;

  private final SplittableRandom random = new SplittableRandom(SEED);
  private final List<List<String>> queued = new ArrayList<>();
  private final ArrayDeque<String> recent = new ArrayDeque<>();

  /** The longest that the two have been apart in running a command. */
  private long skewMs;

  @ParameterizedTest
  @CsvSource({"1, 1", "3, 2"})
  void everyReplyIsValkeys(int size, int workers) throws Exception {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Path log = directory.resolve("valkey.log");
    Process valkey =
        new ProcessBuilder(
                RedisPrograms.find("valkey-server"),
                "--bind",
                "127.0.0.1",
                "--port",
                "" + port,
                "--save",
                "",
                "--databases",
                "1",
                "--proto-max-bulk-len",
                "16mb")
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    List<RespTestClient> ours = new ArrayList<>();
    List<RespTestClient> theirs = new ArrayList<>();
    try (RespNodes cluster = new RespNodes()) {
      for (int i = 0; i < size; i++) {
        ours.add(
            new RespTestClient(cluster.add(RespNodes.settings().workers(i == 0 ? workers : 1))));
      }
      cluster.awaitBalance();
      Rig.eventually(
          "Valkey is ready",
          () ->
              log.toFile().length() > 0
                  && Endpoints.firstListening(
                          List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), port)),
                          Rig.PATIENCE)
                      .isPresent());
      for (int i = 0; i < size; i++) {
        theirs.add(new RespTestClient(InetAddress.getLoopbackAddress(), port));
      }
      compare(ours, theirs);
    } finally {
      for (RespTestClient client : Stream.concat(ours.stream(), theirs.stream()).toList()) {
        client.close();
      }
      valkey.destroyForcibly().waitFor();
    }
  }

  private void compare(List<RespTestClient> ours, List<RespTestClient> theirs) throws IOException {
    RandomCommands commands = new RandomCommands(random);
    for (int sent = 0; sent < COMMANDS; ) {
      List<List<String>> pipeline = new ArrayList<>();
      for (int depth = 1 << random.nextInt(6); pipeline.size() < depth; ) {
        pipeline.addAll(commands.nextEpisode());
      }
      int node = random.nextInt(ours.size());
      comparePipeline(pipeline, ours.get(node), theirs.get(node));
      sent += pipeline.size();
      if (random.nextInt(20) == 0) {
        String pattern = commands.pattern();
        assertEquals(
            theirs.get(node).scanAll("MATCH", pattern),
            ours.get(node).scanAll("MATCH", pattern),
            pattern);
      }
    }
  }

  private void comparePipeline(
      List<List<String>> pipeline, RespTestClient ours, RespTestClient theirs) throws IOException {
    String bytes =
        pipeline.stream()
            .map(words -> random.nextInt(10) == 0 ? inline(words) : RespTestClient.encode(words))
            .collect(Collectors.joining());
    long startNs = System.nanoTime();
    theirs.send(bytes);
    int cut = random.nextInt(4) == 0 ? random.nextInt(bytes.length()) : 0;
    ours.send(bytes.substring(0, cut));
    ours.send(bytes.substring(cut));
    for (List<String> words : pipeline) {
      Object expected = theirs.read();
      Object actual = ours.read();
      skewMs = Math.max(skewMs, NANOSECONDS.toMillis(System.nanoTime() - startNs) + 3);
      recent.add(words + " -> " + expected);
      if (recent.size() > 12) {
        recent.remove();
      }
      assertAgree(words, expected, actual);
      if (expected.equals("+QUEUED")) {
        queued.add(words);
      } else if (words.equals(List.of("MULTI")) && expected.equals("+OK")) {
        queued.clear();
      }
    }
  }

  private void assertAgree(List<String> words, Object expected, Object actual) {
    String name = words.get(0).toUpperCase(Locale.ROOT);
    if (expected instanceof List<?> theirs
        && actual instanceof List<?> ours
        && theirs.get(0).equals(ours.get(0))) {
      switch (name) {
        case "EXEC" ->
            IntStream.range(1, theirs.size())
                .forEach(i -> assertAgree(queued.get(i - 1), theirs.get(i), ours.get(i)));
        case "KEYS" -> assertEquals(Set.copyOf(theirs), Set.copyOf(ours), this::history);
        // All but the server's name and version, the connection's id, and the modules.
        case "HELLO" ->
            IntStream.of(1, 3, 5, 6, 7, 9, 10, 11, 12, 13)
                .forEach(i -> assertEquals(theirs.get(i), ours.get(i), this::history));
        default -> assertEquals(theirs, ours, this::history);
      }
    } else if (expected instanceof String theirs && theirs.startsWith("-ERR unknown command")) {
      assertEquals(theirs.split(", with args beginning with: ", 2)[0], actual, this::history);
    } else if (TELL_TIMES.contains(name) && isTime(expected) && isTime(actual)) {
      long unitMs = name.startsWith("P") ? 1 : 1000;
      long theirs = Long.parseLong(expected.toString().substring(1));
      long ours = Long.parseLong(actual.toString().substring(1));
      boolean exact = theirs * unitMs > RandomCommands.ABSOLUTE_SECONDS * 1000;
      assertTrue(
          Math.abs(theirs - ours) <= (exact ? 0 : skewMs / unitMs + 1),
          () -> ours + " after " + history());
    } else {
      assertEquals(expected, actual, this::history);
    }
  }

  private String history() {
    return String.join("\n", recent).replaceAll("(.)\\1{20,}", "$1...").replace("\0", "\\0") + "\n";
  }

  private static boolean isTime(Object reply) {
    return reply.toString().matches(":\\d+");
  }

  private static String inline(List<String> words) {
    return words.stream()
        .map(
            word ->
                word.matches("[\\w.:+-]+")
                    ? word
                    : word.matches("[ -&(-\\[]*")
                        ? "'" + word + "'"
                        : word.chars()
                            .mapToObj(
                                c ->
                                    c == '\n'
                                        ? "\\n"
                                        : c < ' ' || c > '~'
                                            ? "\\x%02x".formatted(c)
                                            : c == '"' || c == '\\'
                                                ? "\\" + (char) c
                                                : "" + (char) c)
                            .collect(Collectors.joining("", "\"", "\"")))
        .collect(Collectors.joining(" ", "", "\r\n"));
  }
}
