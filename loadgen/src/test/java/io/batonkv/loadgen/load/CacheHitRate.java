package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.BatonClient;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * The hit rate of a cache that holds a tenth of the keys, under zipfian reads of which each miss is
 * followed by a put. Every store gets the same reads, and the first half of them warm it up. {@code
 * scripts/benchmark cache} runs it, with Valkey's program, the number of keys and the rounds.
 */
public final class CacheHitRate {
  private static final int READS_PER_KEY = 20;
  private static final int BATCH = 100;
  private static final int KEY_BYTES = 16;
  private static final String VALUE = "v".repeat(100);

  private interface Cache extends AutoCloseable {
    /** Reads the keys, puts those that are missing, and returns how many they were. */
    int readThrough(List<String> keys) throws IOException;

    long entries() throws IOException;

    /** Comes now and then during the warm-up. */
    default void adjust() throws IOException {}

    @Override
    void close() throws IOException;
  }

  private CacheHitRate() {}

  public static void main(String[] args) throws Exception {
    int keys = Integer.parseInt(args[1]);
    Map<String, List<Double>> leads = new LinkedHashMap<>();
    System.out.printf("measured: %,d keys, %,d reads%n", keys, (long) READS_PER_KEY * keys);
    for (int round = 1; round <= Integer.parseInt(args[2]); round++) {
      double peer = run("allkeys-lfu", new Valkey(args[0], keys / 10), keys, round);
      for (String fabric : List.of("tcp", "shm")) {
        double own = run("Baton, " + fabric, new Baton(fabric, keys / 10), keys, round);
        leads.computeIfAbsent(fabric, name -> new ArrayList<>()).add(own - peer);
      }
    }
    leads.forEach(
        (fabric, points) ->
            System.out.printf(
                "%s: %+.2f points, at the median%n",
                fabric, points.stream().sorted().toList().get(points.size() / 2)));
  }

  private static double run(String name, Cache cache, int keys, long seed) throws IOException {
    try (cache) {
      ZipfianRanks ranks = new ZipfianRanks(new SplittableRandom(seed));
      int batches = READS_PER_KEY * (keys / BATCH) / 2;
      long misses = 0;
      long startNs = System.nanoTime();
      for (int i = -batches; i < batches; i++) {
        int missed =
            cache.readThrough(IntStream.range(0, BATCH).mapToObj(n -> key(ranks, keys)).toList());
        misses += i < 0 ? 0 : missed;
        if (i < 0 && i % 200 == 0) {
          cache.adjust();
        }
      }
      double percent = 100 - 100.0 * misses / batches / BATCH;
      System.out.printf(
          "%-12s %.2f%% with %,d entries, at %,.0f reads a second%n",
          name, percent, cache.entries(), 2e9 * batches * BATCH / (System.nanoTime() - startNs));
      return percent;
    }
  }

  private static String key(ZipfianRanks ranks, int keys) {
    return Long.toString(1_000_000_000_000_000L + ranks.next(keys));
  }

  private static final class Baton implements Cache {
    private final Node node;
    private final BatonClient client;

    Baton(String fabric, int entries) throws IOException {
      long bytes = (long) entries * (KEY_BYTES + VALUE.length() + Capacity.ENTRY_OVERHEAD_BYTES);
      node =
          Node.start(
              NodeSettings.builder()
                  .port(0)
                  .workers(2)
                  .maxData(bytes * 64 / 63)
                  .parse(Settings.WHEN_FULL, "evict")
                  .build());
      client = BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric(fabric).connect();
    }

    @Override
    public int readThrough(List<String> names) {
      List<byte[]> keys = names.stream().map(name -> name.getBytes(US_ASCII)).toList();
      // Single GETs on shm are answered on this thread, and even the client's loop sees none.
      List<byte[]> values =
          client.fabric().equals("shm")
              ? keys.stream().map(client::get).toList()
              : client.multiGet(keys);
      List<byte[]> missing =
          IntStream.range(0, BATCH).filter(i -> values.get(i) == null).mapToObj(keys::get).toList();
      client.multiPut(missing, Collections.nCopies(missing.size(), VALUE.getBytes(US_ASCII)));
      return missing.size();
    }

    @Override
    public long entries() {
      return (Long) node.metrics().getGauges().get("entries.count").getValue();
    }

    @Override
    public void close() throws IOException {
      client.close();
      node.close();
    }
  }

  /** Its limit is in bytes, which the warm-up adjusts until it holds as many entries as Baton. */
  private static final class Valkey implements Cache {
    private static final int BYTES_PER_ENTRY = 150;

    private final Process process;
    private final int wantedEntries;
    private Socket socket;
    private final BufferedReader in;
    private long maxMemory;

    Valkey(String program, int entries) throws Exception {
      InetAddress loopback = InetAddress.getLoopbackAddress();
      int port;
      try (ServerSocket free = new ServerSocket(0, 1, loopback)) {
        port = free.getLocalPort();
      }
      wantedEntries = entries;
      maxMemory = (1 << 20) + (long) BYTES_PER_ENTRY * entries;
      process =
          new ProcessBuilder(
                  program,
                  "--bind 127.0.0.1",
                  "--port " + port,
                  "--save ''",
                  "--maxmemory " + maxMemory,
                  "--maxmemory-policy allkeys-lfu")
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .start();
      Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
      Rig.eventually(
          program + " listens",
          () -> {
            try {
              socket = new Socket(loopback, port);
              return true;
            } catch (IOException notYet) {
              return false;
            }
          });
      socket.setTcpNoDelay(true);
      in = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
    }

    @Override
    public int readThrough(List<String> keys) throws IOException {
      send(keys.stream().map(key -> "GET " + key).toList());
      List<String> sets = new ArrayList<>();
      for (String key : keys) {
        if (reply().equals("$-1")) {
          sets.add("SET " + key + " " + VALUE);
        } else {
          reply();
        }
      }
      send(sets);
      for (int i = 0; i < sets.size(); i++) {
        reply();
      }
      return sets.size();
    }

    @Override
    public long entries() throws IOException {
      send(List.of("DBSIZE"));
      return Long.parseLong(reply().substring(1));
    }

    @Override
    public void adjust() throws IOException {
      long lacking = wantedEntries - entries();
      if (lacking < wantedEntries / 4) {
        maxMemory += lacking * BYTES_PER_ENTRY;
        send(List.of("CONFIG SET maxmemory " + maxMemory));
        reply();
      }
    }

    @Override
    public void close() throws IOException {
      socket.close();
      process.destroy();
    }

    private void send(List<String> commands) throws IOException {
      StringBuilder text = new StringBuilder();
      commands.forEach(command -> text.append(command).append("\r\n"));
      socket.getOutputStream().write(text.toString().getBytes(US_ASCII));
    }

    private String reply() throws IOException {
      String line = in.readLine();
      if (line == null || line.startsWith("-")) {
        throw new IOException("Valkey said " + line);
      }
      return line;
    }
  }
}
