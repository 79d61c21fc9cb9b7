package io.batonkv.loadgen.compare;

import io.batonkv.loadgen.bench.Teardown;
import io.batonkv.loadgen.check.FreePorts;
import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.server.serve.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** The processes and files of one case. Closing it, or a signal, kills and removes them all. */
final class Testbed implements AutoCloseable {
  /** Each peer serves on as many threads as a node does by default. */
  static final int SERVER_THREADS = Integer.parseInt(Settings.WORKERS.defaultText());

  private static final Duration QUIET_PERIOD = Duration.ofMillis(200);

  private final Teardown teardown = new Teardown();
  private final List<StoreProcess> stores = new ArrayList<>();
  private final Path directory;
  private int logs;

  Testbed() throws Exception {
    directory = teardown.newDirectory(Path.of(System.getProperty("java.io.tmpdir")));
  }

  /** A node with a log. Like every store, it starts when it is first used. */
  StoreProcess node(String title, Launchers build, String fsync, String flags) throws Exception {
    Path data = teardown.newDirectory(directory);
    return node(
        title, build, data, words(List.of("--data-dir=" + data, "--fsync=" + fsync), flags));
  }

  StoreProcess nodeWithoutLog(String title, Launchers build, String flags) throws Exception {
    return node(
        title, build, teardown.newDirectory(directory), words(List.of("--in-memory"), flags));
  }

  private StoreProcess node(String title, Launchers build, Path data, List<String> flags)
      throws Exception {
    // rdma listens on the next port.
    int port = FreePorts.findFree(2);
    List<String> command = words(build.baton(), "server --bind 127.0.0.1 --port " + port);
    // A node that is killed leaves its shared memory behind.
    Path shm = newShmDirectory();
    command.add("--shm-dir=" + shm);
    command.addAll(flags);
    return add(
        new StoreProcess(this, title, StoreProcess.Kind.BATON, command, port, data, shm, build));
  }

  /** Valkey and Redis get a log with the policy. Memcached has none, and evicts nothing. */
  StoreProcess peer(Peer peer, Launchers build, String fsync, int links, String moreFlags)
      throws Exception {
    int port = FreePorts.findFree(1);
    Path data = teardown.newDirectory(directory);
    boolean memcached = peer == Peer.MEMCACHED;
    String flags =
        memcached
            ? "--listen=127.0.0.1 --port=%d --conn-limit=%d --threads=%d --memory-limit=4096 --disable-evictions"
            : "--bind 127.0.0.1 --port %d --maxclients %d --io-threads %d --appendonly yes";
    List<String> command =
        words(
            List.of(peer.program),
            flags.formatted(port, links + 1000, SERVER_THREADS) + " " + moreFlags);
    command.addAll(
        memcached
            ? List.of("--user=" + System.getProperty("user.name"))
            : List.of(
                "--appendfsync", fsync.replace("never", "no"), "--save", "", "--dir", "" + data));
    StoreProcess.Kind kind = memcached ? StoreProcess.Kind.MEMCACHED : StoreProcess.Kind.VALKEY;
    return add(
        new StoreProcess(this, peer.title, kind, command, port, data, newShmDirectory(), build));
  }

  /** The port is the one for clients. */
  StoreProcess etcd(int port, List<String> flags) throws Exception {
    Path data = teardown.newDirectory(directory);
    List<String> command = new ArrayList<>(List.of(EtcdCluster.PROGRAM, "--data-dir=" + data));
    command.addAll(flags);
    return add(
        new StoreProcess(
            this,
            EtcdCluster.PROGRAM,
            StoreProcess.Kind.ETCD,
            command,
            port,
            data,
            newShmDirectory(),
            Launchers.own()));
  }

  private Path newShmDirectory() throws Exception {
    return teardown.newDirectory(Path.of("/dev/shm"));
  }

  private StoreProcess add(StoreProcess store) {
    stores.add(store);
    return store;
  }

  ChildProcess start(String name, List<String> command) throws Exception {
    return teardown.open(() -> new ChildProcess(name, command, newFile()));
  }

  /** Runs a program to its end, and returns its output. */
  String run(List<String> command) throws Exception {
    return start(command.get(0), command).finish();
  }

  /** A name that no file has yet. */
  Path newFile() {
    return directory.resolve("file-" + ++logs);
  }

  /** Waits for the rewrites, snapshots and write-back that a run left, so the next does not pay. */
  void awaitQuiet() throws Exception {
    List<ChildProcess> servers =
        stores.stream().flatMap(store -> store.running().stream()).toList();
    // An idle server still has its timers, and a cluster its heartbeats.
    long idleMs = 10L * servers.size();
    Callable<Boolean> quiet =
        () -> {
          long beforeMs = cpuMs(servers);
          Thread.sleep(QUIET_PERIOD.toMillis());
          return cpuMs(servers) - beforeMs <= idleMs
              && servers.stream().noneMatch(ChildProcess::hasChildren);
        };
    servers.get(0).await("fall idle, with the other servers,", quiet);
    run(List.of("sync", "--file-system", directory.toString()));
  }

  private static long cpuMs(List<ChildProcess> servers) throws IOException {
    long sum = 0;
    for (ChildProcess server : servers) {
      sum += server.cpu().toMillis();
    }
    return sum;
  }

  /** The command, and after it the words of a line that has no quoting. */
  static List<String> words(List<String> command, String line) {
    List<String> all = new ArrayList<>(command);
    Stream.of(line.split(" ", -1)).filter(word -> !word.isEmpty()).forEach(all::add);
    return all;
  }

  @Override
  public void close() {
    teardown.close();
  }
}
