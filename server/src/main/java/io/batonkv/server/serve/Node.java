package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.access.Access;
import io.batonkv.server.access.NodeKeys;
import io.batonkv.server.cluster.ClockDrift;
import io.batonkv.server.cluster.ControlPort;
import io.batonkv.server.cluster.DamageRepair;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.cluster.NodeContext;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.cluster.OlderCopyException;
import io.batonkv.server.cluster.Readiness;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.engine.NativeStub;
import io.batonkv.server.engine.Refusal;
import io.batonkv.server.engine.UsageSketch;
import io.batonkv.server.engine.WhenFull;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.persist.DirectoryLock;
import io.batonkv.server.resp.RespPort;
import io.batonkv.server.time.ClockThread;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.server.time.SavedTime;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.RdmaDialer;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A running storage node. */
public final class Node implements Closeable {
  private final ShutdownStack shutdown;
  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final Membership membership;
  private final InetSocketAddress address;
  private final List<String> fabricNames;
  private final Map<String, String> excuses;
  private final MetricRegistry metrics = new MetricRegistry();
  private final Readiness readiness = new Readiness(failure);
  private final OptionalInt adminPort;
  private final OptionalInt respPort;

  /**
   * Returns once the node serves. After a failure, which names its cause, nothing is left running.
   */
  public static Node start(NodeSettings settings) throws IOException {
    return start(settings, new CompletableFuture<>());
  }

  /**
   * As above. A start may wait for other nodes for ever, and throws {@link InterruptedIOException}
   * if {@code stop} completes meanwhile.
   */
  public static Node start(NodeSettings settings, CompletableFuture<?> stop) throws IOException {
    try {
      return attempt(settings, stop, null);
    } catch (DamagedFileException | OlderCopyException damage) {
      return attempt(settings, stop, damage);
    }
  }

  /** {@code damage} is what the attempt before this one found, and this one is to repair. */
  private static Node attempt(
      NodeSettings settings, CompletableFuture<?> stop, @Nullable IOException damage)
      throws IOException {
    ShutdownStack shutdown = new ShutdownStack();
    try (NumaPlacement placement = new NumaPlacement()) {
      return new Node(settings, stop, damage, shutdown, placement);
    } catch (IOException | RuntimeException | Error e) {
      try {
        shutdown.close();
      } catch (IOException whileStopping) {
        e.addSuppressed(whileStopping);
      }
      throw e;
    }
  }

  private Node(
      NodeSettings settings,
      CompletableFuture<?> stop,
      @Nullable IOException damage,
      ShutdownStack shutdown,
      NumaPlacement placement)
      throws IOException {
    this.shutdown = shutdown;
    Gauges gauges = new Gauges(metrics);
    gauges.flag("ready", "1 while the node serves", readiness::isReady);
    NodeKeys keys = new NodeKeys(settings.access());
    if (settings.get(Settings.TLS).covers(settings.bind())) {
      keys.warmUp();
    }
    Access access = new Access(keys);
    shutdown.push(access::close);
    SSLContext portTls = settings.encryptsPorts() ? keys.context() : null;
    adminPort = openAdminPort(settings, portTls);
    // The port and the directory are taken first and given up last. Whoever had either before can
    // grant no lease from here on, so this is when the wait for old leases begins.
    Acceptor acceptor = new Acceptor(new InetSocketAddress(settings.bind(), settings.port()));
    shutdown.push(acceptor::close);
    AsyncSteps.whenDone(acceptor.ended(), none -> {}, failure::complete);
    RespPort resp = openRespPort(settings, portTls);
    respPort = resp == null ? OptionalInt.empty() : OptionalInt.of(resp.port());
    Disk disk = null;
    if (settings.dataDir() != null) {
      DirectoryLock lock = DirectoryLock.acquire(settings.dataDir());
      shutdown.push(lock);
      disk = lock.disk();
    }
    long takenAtNs = System.nanoTime();
    ControlPort control = new ControlPort(access.credentials(), settings.lease(), readiness, stop);
    shutdown.push(control::close);
    AsyncSteps.whenDone(control.ended(), none -> {}, failure::complete);
    LinkDispatcher dispatcher = new LinkDispatcher(control, access);
    acceptor.serve(new Service(access, dispatcher));
    shutdown.push(acceptor::stopServing);
    List<String> formerPeers = List.of();
    if (damage != null && disk != null) {
      readiness.enter("repairing its data");
      formerPeers =
          new DamageRepair(control, disk, acceptor.address(), damage)
              .run(settings.cluster(), settings.port() != 0);
    }
    NodeIdentity identity = disk == null ? null : NodeIdentity.read(disk);

    NativeStub.load(settings.dataDir(), settings.shmDir());
    if (identity != null) {
      control.beginReturn(identity);
    }
    placement.moveNearNics(settings);
    Fabrics fabrics = Fabrics.open(settings);
    shutdown.push(fabrics.region().memory()::close);
    shutdown.push(fabrics::close);
    readiness.enter("recovering its data");
    NodeStorage storage =
        new NodeStorage(settings, fabrics.region(), disk, openUsageSketch(settings));
    shutdown.push(storage);
    readiness.enter("waiting for earlier leases to end");
    sleepUntil(takenAtNs + leaseWaitNs(settings, storage.previousLease()));
    storage.beginServing(settings.lease());

    WorkerPool workers = new WorkerPool(settings, fabrics.listeners());
    ShutdownStack afterLastSync = new ShutdownStack();
    shutdown.push(afterLastSync);
    shutdown.push(() -> storage.stop(workers.intactStores()));
    shutdown.push(fabrics::close);
    shutdown.push(workers::stop);
    ClusterClock clock =
        new ClusterClock(
            System::nanoTime,
            System::currentTimeMillis,
            disk == null ? SavedTime.NONE : SavedTime.read(disk));
    workers.start(storage, clock, identity != null, failure::complete);
    membership =
        new Membership(
            hostOf(settings, access, acceptor.address(), disk, fabrics, workers, storage, clock),
            control);
    afterLastSync.push(() -> membership.finish(storage.isSynced()));
    shutdown.push(membership::stop);
    readiness.watchFor(membership::stall);
    readiness.enter("joining its cluster");
    membership.start(identity, formerPeers);
    shutdown.push(
        new ClockThread(clock, disk, () -> storage.capacity().earliestExpiryMs() != Long.MAX_VALUE)
            ::close);
    dispatcher.open(workers, fabrics, membership);
    shutdown.push(acceptor::stopServing);
    NodeMetrics.register(gauges, workers, storage, membership);
    NodeView view = new NodeView(metrics, workers.stats(), workers::nowNs);
    shutdown.push(view::stop);
    membership.showWith(view::answer);
    membership.awaitLease();

    if (resp != null) {
      shutdown.push(resp::close);
      resp.serve(
          workers.respHosts(),
          RespSetup.of(
              settings, access, resp.port(), membership, fabrics, workers, clock, metrics));
    }
    address = acceptor.address();
    fabricNames = fabrics.listeners().stream().map(FabricListener::name).toList();
    excuses = Map.copyOf(fabrics.excuses());
    readiness.serveUnless(membership::obstacle);
  }

  public InetSocketAddress address() {
    return address;
  }

  public int port() {
    return address.getPort();
  }

  public OptionalInt adminPort() {
    return adminPort;
  }

  public OptionalInt respPort() {
    return respPort;
  }

  /** The fabrics on offer. */
  public List<String> fabrics() {
    return fabricNames;
  }

  /** By name, why a fabric is not on offer. */
  public Map<String, String> excuses() {
    return excuses;
  }

  public MetricRegistry metrics() {
    return metrics;
  }

  /** Completes if one of its threads dies, after which the node should be closed. */
  public CompletableFuture<Throwable> failure() {
    return failure;
  }

  /** Completes if an operator removes it from its cluster, after which it should be closed. */
  public CompletableFuture<Boolean> removed() {
    return membership.removed();
  }

  /** Hands over its shards, stops serving, and syncs its data. Harmless when repeated. */
  @Override
  public synchronized void close() throws IOException {
    readiness.enter("stopping");
    if (!shutdown.isEmpty()) {
      shutdown.push(membership::leave);
    }
    shutdown.close();
  }

  /** As {@link #close}, for when the whole cluster stops, and none is left to take the shards. */
  public synchronized void closeWithoutHandover() throws IOException {
    readiness.enter("stopping");
    shutdown.close();
  }

  /** It opens before all else and closes after, to answer through a long recovery or last sync. */
  private OptionalInt openAdminPort(NodeSettings settings, @Nullable SSLContext tls)
      throws IOException {
    Integer port = settings.find(Settings.ADMIN_PORT);
    if (port == null) {
      return OptionalInt.empty();
    }
    AdminPort admin =
        new AdminPort(new InetSocketAddress(settings.bind(), port), tls, metrics, readiness);
    shutdown.push(admin);
    return OptionalInt.of(admin.port());
  }

  /** Null unless the node is to evict. */
  private @Nullable UsageSketch openUsageSketch(NodeSettings settings) throws IOException {
    if (settings.get(Settings.WHEN_FULL) == WhenFull.REFUSE) {
      return null;
    }
    RegionMemory memory = new NativePages().privateRegion(UsageSketch.bytesFor(settings.maxData()));
    shutdown.push(memory::close);
    memory.growTo(memory.limit());
    return new UsageSketch(memory.pieceAt(0));
  }

  /** It is taken early, so that a port in use fails the start before a long recovery. */
  private @Nullable RespPort openRespPort(NodeSettings settings, @Nullable SSLContext tls)
      throws IOException {
    Integer port = settings.find(Settings.RESP_PORT);
    if (port == null) {
      return null;
    }
    RespPort resp = new RespPort(new InetSocketAddress(settings.bind(), port), tls);
    shutdown.push(resp::close);
    AsyncSteps.whenDone(resp.ended(), none -> {}, failure::complete);
    return resp;
  }

  private NodeContext hostOf(
      NodeSettings settings,
      Access access,
      InetSocketAddress bound,
      @Nullable Disk disk,
      Fabrics fabrics,
      WorkerPool workers,
      NodeStorage storage,
      ClusterClock clock) {
    return new NodeContext(
        settings.cluster(),
        bound,
        settings.port() != 0,
        access,
        disk,
        settings.journal().fsync(),
        settings.lease(),
        fabrics.offers(RdmaDialer.NAME) ? DialSettings.AUTO : TcpDialer.NAME,
        settings.rdmaAddresses(),
        workers.handles(),
        clock,
        () -> storage.capacity().refusal().map(Refusal::reason).orElse(""),
        failure::complete);
  }

  private static long leaseWaitNs(NodeSettings settings, Duration previousLease) {
    Duration lease = previousLease;
    // A predecessor at the same address may have left no record. One of a free port has no clients.
    if (settings.port() != 0 && settings.lease().compareTo(lease) > 0) {
      lease = settings.lease();
    }
    return ClockDrift.outwaitNs(lease.toNanos());
  }

  /** Ignores interrupts, and keeps them: to return early would be to break a lease. */
  private static void sleepUntil(long deadlineNs) {
    new CompletableFuture<Boolean>()
        .completeOnTimeout(true, deadlineNs - System.nanoTime(), NANOSECONDS)
        .join();
  }
}
