package io.batonkv.transport.connect;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaHost;
import io.batonkv.transport.shm.ShmDialer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the links of one loop thread: tries each node in turn, at each address of its name, and
 * there the fabrics in order, and rdma's rails.
 */
public final class Dialer implements AutoCloseable {
  /**
   * Thousands of handshakes at once would only make each other miss their deadlines. The limit is
   * for each destination, so that a silent one holds up no other.
   */
  private static final int MAX_DIALS = 16;

  /**
   * The least that a move to rdma is given. No call waits for it, and a busy node can take seconds
   * over a queue pair, which is longer than many callers' time-outs.
   */
  private static final Duration MOVE_TIMEOUT = Duration.ofSeconds(10);

  private final LoopThread thread;
  private final DialSettings settings;
  private final List<FabricDialer> fabrics;
  private final Resolver resolver = new Resolver();
  private final Map<List<InetSocketAddress>, DialQueue> queues = new HashMap<>();

  /** By name, which of a host's several addresses answered last. It is tried first. */
  private final Map<String, InetSocketAddress> answered = new HashMap<>();

  public Dialer(LoopThread thread, DialSettings settings) {
    this.thread = thread;
    this.settings = settings;
    fabrics =
        Stream.of(
                new ShmDialer(thread),
                new RdmaDialer(thread, settings.expectedLinks(), settings.rdmaAddresses()),
                new TcpDialer(thread))
            .filter(each -> List.of(DialSettings.AUTO, each.name()).contains(settings.fabric()))
            .toList();
  }

  /** A connector to the first of these nodes that answers. */
  public Connector to(List<InetSocketAddress> nodes) {
    return to(nodes, new byte[0]);
  }

  /** The intent, of at most 200 bytes, reaches the node's {@link Service.Reception}. */
  public Connector to(List<InetSocketAddress> nodes, byte[] intent) {
    return new Connector() {
      @Override
      public CompletableFuture<Connection> connect() {
        return dial(nodes, intent, fabrics, OptionalInt.empty(), settings.timeout());
      }

      @Override
      public CompletableFuture<Connection> connectOnRdma() {
        List<FabricDialer> rdma =
            fabrics.stream().filter(each -> each.name().equals(RdmaDialer.NAME)).toList();
        // A host with no device spares the node a handshake that could come to nothing.
        return rdma.isEmpty() || !RdmaHost.hasDevice()
            ? Connector.super.connectOnRdma()
            : dial(
                nodes,
                intent,
                rdma,
                OptionalInt.empty(),
                Collections.max(List.of(settings.timeout(), MOVE_TIMEOUT)));
      }

      @Override
      public CompletableFuture<Connection> connect(int rail) {
        return rail >= 0 && rail < Link.MAX_RAILS
            ? dial(nodes, intent, fabrics, OptionalInt.of(rail), settings.timeout())
            : Connector.super.connect(rail);
      }
    };
  }

  /**
   * Closes the shm and rdma links, and frees devices. If the loop has ended, it also frees the
   * links' buffers at once. Must not be called while running the loop.
   */
  @Override
  public void close() {
    fabrics.forEach(FabricDialer::close);
    resolver.close();
  }

  private CompletableFuture<Connection> dial(
      List<InetSocketAddress> nodes,
      byte[] intent,
      List<FabricDialer> choices,
      OptionalInt rail,
      Duration timeout) {
    Dial dial = new Dial(nodes, intent, choices, rail, timeout);
    queues.computeIfAbsent(nodes, DialQueue::new).add(dial);
    return dial.result;
  }

  /** The dials to one destination. */
  private final class DialQueue {
    private final List<InetSocketAddress> nodes;
    private final Set<Dial> waiting = new LinkedHashSet<>();
    private int running;

    DialQueue(List<InetSocketAddress> nodes) {
      this.nodes = nodes;
    }

    void add(Dial dial) {
      waiting.add(dial);
      AsyncSteps.whenDone(dial.result, connection -> onEnded(dial), failure -> onEnded(dial));
      startWaiting();
    }

    private void onEnded(Dial dial) {
      if (!waiting.remove(dial)) {
        running--;
      }
      startWaiting();
      if (running == 0) {
        queues.remove(nodes, this);
      }
    }

    private void startWaiting() {
      while (running < MAX_DIALS && !waiting.isEmpty()) {
        Dial first = waiting.iterator().next();
        waiting.remove(first);
        running++;
        first.start();
      }
    }
  }

  private final class Dial {
    final CompletableFuture<Connection> result = new CompletableFuture<>();
    private final Queue<InetSocketAddress> untried;
    private final byte[] intent;
    private final List<FabricDialer> choices;
    private final OptionalInt rail;
    private final Duration timeout;
    private final StringJoiner failures = new StringJoiner("; ");
    private DialException.Reason reason = DialException.Reason.UNREACHABLE;
    private long deadlineNs;

    // These three fields describe the node that is being tried.
    private final Deque<InetSocketAddress> addresses = new ArrayDeque<>();
    private boolean hasSeveral;
    private long nodeDeadlineNs;

    Dial(
        List<InetSocketAddress> nodes,
        byte[] intent,
        List<FabricDialer> choices,
        OptionalInt rail,
        Duration timeout) {
      this.timeout = timeout;
      this.choices = choices;
      this.rail = rail;
      this.intent = intent;
      untried = new ArrayDeque<>(nodes);
    }

    void start() {
      deadlineNs = thread.loop().nowNs() + timeout.toNanos();
      tryNextNode();
    }

    private void tryNextNode() {
      long nowNs = thread.loop().nowNs();
      nodeDeadlineNs = nowNs + (deadlineNs - nowNs) / untried.size();
      InetSocketAddress node = untried.remove();
      String name = Endpoints.describe(node);
      CompletableFuture<List<InetSocketAddress>> resolved = new CompletableFuture<>();
      Timer tooLate =
          new Timer(
              () ->
                  resolved.completeExceptionally(
                      new IOException("its name was not resolved in time")));
      thread.loop().schedule(tooLate, nodeDeadlineNs);
      resolver.execute(
          () -> {
            List<InetSocketAddress> found = Endpoints.resolve(node);
            thread.execute(() -> resolved.complete(found));
          });
      AsyncSteps.whenDone(
          resolved,
          found -> {
            thread.loop().cancel(tooLate);
            onResolved(name, found);
          },
          failure -> onFailed(name, null, failure));
    }

    private void onResolved(String name, List<InetSocketAddress> found) {
      if (found.isEmpty()) {
        onFailed(name, null, new UnknownHostException("unknown host"));
        return;
      }
      hasSeveral = found.size() > 1;
      addresses.addAll(found);
      InetSocketAddress last = answered.get(name);
      if (last != null && addresses.remove(last)) {
        addresses.addFirst(last);
      }
      tryNextAddress(name);
    }

    private void tryNextAddress(String name) {
      long nowNs = thread.loop().nowNs();
      long addressDeadlineNs = nowNs + (nodeDeadlineNs - nowNs) / addresses.size();
      startHandshake(name, addresses.remove(), addressDeadlineNs, new FabricOptions(choices, rail));
    }

    private void startHandshake(
        String name, InetSocketAddress address, long addressDeadlineNs, FabricOptions options) {
      if (result.isCancelled()) {
        return;
      }
      try {
        AsyncSteps.whenDone(
            new ClientHandshake(thread, settings.credentials(), intent, name, options)
                .run(address, addressDeadlineNs),
            connection -> {
              if (hasSeveral) {
                answered.put(name, address);
              }
              if (!result.complete(connection)) {
                connection.link().close();
              }
            },
            failure -> {
              if (reasonOf(failure) == DialException.Reason.FABRIC && !options.isEmpty()) {
                startHandshake(name, address, addressDeadlineNs, options);
              } else {
                onFailed(name, address, failure);
              }
            });
      } catch (IOException e) {
        onFailed(name, address, e);
      }
    }

    private void onFailed(String name, @Nullable InetSocketAddress address, Throwable failure) {
      String where =
          address != null && hasSeveral
              ? " (at " + address.getAddress().getHostAddress() + ")"
              : "";
      failures.add(name + ": " + DialException.describe(failure) + where);
      if (reason == DialException.Reason.UNREACHABLE) {
        reason = reasonOf(failure);
      }
      if (!addresses.isEmpty()) {
        tryNextAddress(name);
      } else if (untried.isEmpty()) {
        result.completeExceptionally(new DialException(reason, "cannot connect to " + failures));
      } else {
        tryNextNode();
      }
    }
  }

  private static DialException.Reason reasonOf(Throwable failure) {
    if (failure instanceof DialException refused) {
      return refused.reason();
    }
    return failure instanceof ProtocolException
        ? DialException.Reason.PROTOCOL
        : DialException.Reason.UNREACHABLE;
  }
}
