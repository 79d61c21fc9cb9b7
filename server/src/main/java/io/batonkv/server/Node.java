package io.batonkv.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.data.DataDirectory;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.Steps;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running storage node. */
public final class Node implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);

  /** A shard's epoch moves on when its primary changes, which on a lone node it never does. */
  private static final long EPOCH = 1;

  /** Leases are outwaited by this fraction more, for clocks that run at different rates. */
  private static final int DRIFT_DIVISOR = 10;

  /** What has been started, last first: the order in which it stops. */
  private final Deque<Closeable> started = new ArrayDeque<>();

  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final InetSocketAddress address;
  private final List<String> fabricNames;
  private final Map<String, String> excuses;
  private final MetricRegistry metrics;

  /**
   * Returns once the node serves. After a failure, which names its cause, nothing is left running.
   */
  public static Node start(NodeSettings settings) throws IOException {
    return new Node(settings);
  }

  private Node(NodeSettings settings) throws IOException {
    try {
      // The port and the directory are taken first and given up last. Whoever had either before can
      // grant no lease from here on, so this is when the wait for old leases begins.
      Acceptor acceptor = new Acceptor(new InetSocketAddress(settings.bind(), settings.port()));
      started.push(acceptor::close);
      Steps.whenDone(acceptor.ended(), none -> {}, failure::complete);
      DataDirectory directory =
          settings.dataDir() == null
              ? DataDirectory.temporary()
              : DataDirectory.open(settings.dataDir());
      started.push(directory::close);
      long oldLeasesEndNs = System.nanoTime() + leaseWait(settings, directory).toNanos();

      Team team = new Team(settings);
      started.push(team::closeTables);
      Fabrics fabrics = Fabrics.open(settings, EPOCH);
      started.push(fabrics::close);
      started.push(team::stop);
      team.start(directory.scratch(), fabrics.region(), EPOCH, failure::complete);
      if (!directory.isTemporary()) {
        load(team, directory, settings);
        // The save must follow the end of all serving, and must happen even if that end fails.
        started.push(() -> team.save(directory));
        started.push(fabrics::close);
        started.push(team::stop);
      }
      sleepUntil(oldLeasesEndNs);
      acceptor.serve(
          new Service(
              settings.secret(),
              fabrics.listeners(),
              fabrics.excuses(),
              fabrics.greeting(),
              team::nextOwner));
      started.push(acceptor::stopServing);

      address = acceptor.address();
      fabricNames = fabrics.listeners().stream().map(FabricListener::name).toList();
      excuses = Map.copyOf(fabrics.excuses());
      metrics = team.metrics();
    } catch (IOException | RuntimeException | Error e) {
      IOException whileStopping = stopAll(started);
      if (whileStopping != null) {
        e.addSuppressed(whileStopping);
      }
      throw e;
    }
  }

  public InetSocketAddress address() {
    return address;
  }

  public int port() {
    return address.getPort();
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

  /** Stops serving, and saves the data if there is a data directory. Harmless when repeated. */
  @Override
  public synchronized void close() throws IOException {
    IOException first = stopAll(started);
    if (first != null) {
      throw first;
    }
  }

  private static void load(Team team, DataDirectory directory, NodeSettings settings)
      throws IOException {
    team.load(directory);
    if (!directory.stoppedCleanly()) {
      LOG.warn(
          "the last node in {} did not stop cleanly: what was written since it started is lost",
          settings.dataDir());
    }
    directory.markRunning(settings.lease());
  }

  private static Duration leaseWait(NodeSettings settings, DataDirectory directory) {
    Duration lease = directory.previousLease();
    // A predecessor at the same address may have left no record. One of a free port has no clients.
    if (settings.port() != 0 && settings.lease().compareTo(lease) > 0) {
      lease = settings.lease();
    }
    return lease.plus(lease.dividedBy(DRIFT_DIVISOR));
  }

  /** Ignores interrupts, and keeps them: stopping now would mean saving, which one would break. */
  private static void sleepUntil(long deadlineNs) {
    new CompletableFuture<Boolean>()
        .completeOnTimeout(true, deadlineNs - System.nanoTime(), NANOSECONDS)
        .join();
  }

  /** Stops everything, whatever fails, and returns the first failure. */
  private static @Nullable IOException stopAll(Deque<Closeable> started) {
    IOException first = null;
    while (!started.isEmpty()) {
      try {
        started.pop().close();
      } catch (IOException e) {
        first = first == null ? e : first;
      } catch (RuntimeException | Error e) {
        first = first == null ? new IOException("stopping failed: " + e, e) : first;
      }
    }
    return first;
  }
}
