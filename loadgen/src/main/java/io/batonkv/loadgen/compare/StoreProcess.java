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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A Baton node or a peer on loopback, and the loads that are put on it. Each load is {@code
 * baton-loadgen run} in a new JVM, so that no store is driven by code that was compiled for
 * another.
 */
final class StoreProcess {
  enum Kind {
    BATON("--nodes=", "baton ready on"),
    VALKEY("--target=valkey://", "Ready to accept connections"),
    MEMCACHED("--target=memcached://", ""),
    /** Only {@link EtcdCluster} can put a load on it. */
    ETCD("", "");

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

  private final Testbed testbed;
  private final List<String> command;
  private final List<String> loadFlags = new ArrayList<>();
  final Path dataDir;
  private final Path shmDir;
  private final Launchers build;
  private @Nullable ChildProcess server;
  private @Nullable Data loaded;

  StoreProcess(
      Testbed testbed,
      String title,
      Kind kind,
      List<String> command,
      int port,
      Path dataDir,
      Path shmDir,
      Launchers build) {
    this.testbed = testbed;
    this.title = title;
    this.kind = kind;
    this.command = new ArrayList<>(command);
    this.dataDir = dataDir;
    this.shmDir = shmDir;
    this.build = build;
    address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  /** Adds flags to the server, which must not have started, and to every load on it. */
  void addFlags(List<String> ofServer, List<String> ofLoads) {
    command.addAll(ofServer);
    loadFlags.addAll(ofLoads);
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

    running().ifPresent(ChildProcess::kill);
    server = null;
  }

  /** As {@link #kill}, with SIGTERM. */
  void terminate() throws Exception {

    server().terminate();
    server = null;
  }

  /** Writes the keys, unless they were the last to be written, and waits for quiet. */
  void fill(Data data) throws Exception {
    server();

    if (!data.equals(loaded)) {
      // Each thread has a bounded number of writes in flight, and each sync ends them all.
      run(
          data.flags()
              + "--fabric tcp --clients 8 --threads 8 --workload c --depth 1 --warmup 0 --duration 1ms");
      loaded = data;
    }
    testbed.awaitQuiet();
  }

  LoadResult run(String flags) throws Exception {
    return start(flags).finish();
  }

  /** The flags are those of {@code baton-loadgen run}, and the files follow them as they are. */
  Load start(String flags, String... more) throws Exception {
    return startThrough(hostAndPort(), flags, more);
  }

  /** As {@link #start}, by way of a relay at that address. */
  Load startThrough(String hostAndPort, String flags, String... more) throws Exception {
    server();
    Path json = testbed.newFile();
    List<String> load = words(build.loadgen(), "run --timeout 60s " + flags);
    load.addAll(List.of(more));
    load.addAll(loadFlags);
    load.addAll(List.of(kind.targetFlag + hostAndPort, "--json=" + json));
    return new Load(testbed.start("the load on " + title, load), json);
  }

  static String times(Duration warmup, Duration duration) {
    return " --warmup " + Durations.spell(warmup) + " --duration " + Durations.spell(duration);
  }

  /**
   * The server's resident memory once it is quiet. That includes shared memory, of which the kernel
   * counts for a process only the pages that it has touched.
   */
  double residentBytes() throws Exception {
    ChildProcess process = server();
    testbed.awaitQuiet();
    double inFiles =
        1024 * ChildProcess.number("^(\\d+)", testbed.run(List.of("du", "-sk", shmDir.toString())));
    return process.statusBytes("VmRSS") + Math.max(0, inFiles - process.statusBytes("RssShmem"));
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
