package io.batonkv.loadgen.compare;

import static io.batonkv.loadgen.compare.Testbed.words;
import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Json;
import java.io.File;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A Baton node, Valkey or memcached on loopback, and the loads that are put on it. Each load is
 * {@code baton-loadgen run} in a new JVM, so that no store is driven by code that was compiled for
 * another.
 */
final class StoreProcess {
  enum Kind {
    BATON("--nodes=", "baton ready on"),
    VALKEY("--target=valkey://", "Ready to accept connections"),
    MEMCACHED("--target=memcached://", "");

    private final String targetFlag;
    private final String readyText;

    Kind(String targetFlag, String readyText) {
      this.targetFlag = targetFlag;
      this.readyText = readyText;
    }
  }

  /** The keys that a load works on. */
  record Data(int keys, int valueBytes) {
    String flags() {
      return "--keys " + keys + " --value-size " + valueBytes + " ";
    }
  }

  /** A load that is running, and the file that its result will go to. */
  record Load(ChildProcess process, Path json) {
    /**
     * Waits for its end. A load in which an operation failed, or a key was missing, is no figure.
     */
    LoadResult finish() throws IOException, InterruptedException {
      process.finish();
      LoadResult result = new LoadResult(Json.parseObject(Files.readString(json)));
      if (result.get("misses") > 0) {
        throw new IOException("a load's GETs found keys missing");
      }
      return result;
    }
  }

  /** The JSON of {@code baton-loadgen run}. */
  record LoadResult(Map<?, ?> fields) {
    double get(String field) {
      return ((Number) requireNonNull(fields.get(field), field)).doubleValue();
    }

    double latencyMicros(String percentile) {
      return new LoadResult((Map<?, ?>) requireNonNull(fields.get("latencyMicros")))
          .get(percentile);
    }
  }

  final String title;
  final Kind kind;
  final InetSocketAddress address;
  final Path dataDir;

  private final Testbed testbed;
  private final List<String> command;
  private final Launchers build;
  private boolean usesRegion;
  private @Nullable ChildProcess server;
  private @Nullable Load shmLink;
  private @Nullable Data loaded;

  StoreProcess(
      Testbed testbed,
      String title,
      Kind kind,
      List<String> command,
      int port,
      Path dataDir,
      Launchers build) {
    this.testbed = testbed;
    this.title = title;
    this.kind = kind;
    this.command = command;
    this.dataDir = dataDir;
    this.build = build;
    address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  /**
   * A node keeps its region filled only while it has a client on shm or rdma. This gives it an idle
   * one from its first key on, so that loads on tcp pay for the region too.
   */
  StoreProcess withRegionInUse(boolean inUse) {
    usesRegion = inUse;
    return this;
  }

  String hostAndPort() {
    return "127.0.0.1:" + address.getPort();
  }

  Optional<ChildProcess> running() {
    return Optional.ofNullable(server);
  }

  /** The server, which is started if it is not running, once it is ready. */
  ChildProcess server() throws Exception {
    if (server == null) {
      server = testbed.start(title, command);
      server.awaitOutput(kind.readyText);
      server.await("listen", this::isListening);
    }
    return server;
  }

  private boolean isListening() throws IOException {
    try (Socket socket = new Socket()) {
      socket.connect(address);
      return true;
    } catch (ConnectException notYet) {
      return false;
    }
  }

  /** Sends SIGKILL. The files stay, and the next use starts the store on them. */
  void kill() {
    closeShmLink();
    running().ifPresent(ChildProcess::kill);
    server = null;
  }

  /** As {@link #kill}, with SIGTERM. */
  void terminate() throws Exception {
    closeShmLink();
    server().terminate();
    server = null;
  }

  private void closeShmLink() {
    if (shmLink != null) {
      shmLink.process().kill();
      shmLink = null;
    }
  }

  /** Writes the keys, unless they were the last to be written, and waits for quiet. */
  void fill(Data data) throws Exception {
    server();
    if (usesRegion && shmLink == null) {
      shmLink = idleLinks("--fabric shm --keys 1" + (loaded == null ? "" : " --skip-load"));
    }
    if (shmLink != null) {
      shmLink.process().requireAlive();
    }
    if (!data.equals(loaded)) {
      // Each thread has a bounded number of writes in flight, and each sync ends them all.
      run(
          data.flags()
              + "--fabric tcp --clients 8 --threads 8 --workload c --depth 1 --warmup 0 --duration 1ms");
      loaded = data;
    }
    testbed.awaitQuiet();
  }

  /** Returns once the links are open. Until they are killed, they make one GET a second in all. */
  Load idleLinks(String flags) throws Exception {
    Load load = start(flags + " --workload c --rate 1 --arrivals even --warmup 0 --duration 7d");
    load.process().awaitOutput("measuring");
    return load;
  }

  LoadResult run(String flags) throws Exception {
    return start(flags).finish();
  }

  /** The flags are those of {@code baton-loadgen run}, and the files follow them as they are. */
  Load start(String flags, String... more) throws Exception {
    server();
    Path json = testbed.newFile();
    List<String> load = words(build.loadgen(), "run --timeout 60s " + flags);
    load.addAll(List.of(more));
    load.addAll(List.of(kind.targetFlag + hostAndPort(), "--json=" + json));
    return new Load(testbed.start("the load on " + title, load), json);
  }

  static String times(Duration warmup, Duration duration) {
    return " --warmup " + Durations.spell(warmup) + " --duration " + Durations.spell(duration);
  }

  /** What survives a full collection of a node's heap. */
  double heapBytes() throws Exception {
    return ChildProcess.number("Total +\\d+ +(\\d+)", jcmd("GC.class_histogram"));
  }

  String jcmd(String request) throws Exception {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    return testbed.run(words(List.of(jcmd.toString()), server().pid() + " " + request));
  }

  /** The length of its files. They come and go meanwhile, which {@link File} does not mind. */
  long diskBytes() {
    return length(dataDir.toFile());
  }

  private static long length(File file) {
    File[] children = file.listFiles();
    return children == null
        ? file.length()
        : Stream.of(children).mapToLong(StoreProcess::length).sum();
  }
}
