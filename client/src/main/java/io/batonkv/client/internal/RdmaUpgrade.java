package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves a connection that had to start on tcp to rdma. It dials beside the tcp link until a dial
 * succeeds. New calls then take the new link and the tcp link finishes those that it has, so no
 * call waits or is sent twice.
 */
final class RdmaUpgrade {
  private static final Logger LOG = LoggerFactory.getLogger(RdmaUpgrade.class);
  private static final long FIRST_BACKOFF_NS = SECONDS.toNanos(1);

  /** Long, because thousands of clients may be waiting for a node that connects them one by one. */
  private static final long LAST_BACKOFF_NS = SECONDS.toNanos(60);

  private static final long IDLE_CHECK_NS = MILLISECONDS.toNanos(250);

  final NodeLink tcp;

  private final Session session;
  private final Loop loop;
  private final Timer redial = new Timer(this::dial);
  private final Timer closeIdle = new Timer(this::closeIdle);
  private @Nullable CompletableFuture<Connection> dialling;
  private long backoffNs = FIRST_BACKOFF_NS;

  RdmaUpgrade(Session session, NodeLink tcp) {
    this.session = session;
    this.tcp = tcp;
    loop = session.view.loop;
    if (session.view.nodesOnTcp.add(tcp.route.node())) {
      LOG.warn(
          "using tcp to reach {}, and will move to rdma when that works: {}",
          tcp.route.node(),
          tcp.route.reason());
    }
    dialLater();
  }

  /** Leaves the tcp link to the caller. */
  void stop() {
    loop.cancel(redial);
    loop.cancel(closeIdle);
    if (dialling != null) {
      dialling.cancel(false);
    }
  }

  /** The pause is partly random, so that clients which failed together do not return together. */
  private void dialLater() {
    long jitterNs = Math.floorMod(session.callTable.writers.newName(), backoffNs / 2);
    loop.schedule(redial, loop.nowNs() + backoffNs - jitterNs);
    backoffNs = Math.min(2 * backoffNs, LAST_BACKOFF_NS);
  }

  private void dial() {
    CompletableFuture<Connection> dial = session.view.connectorTo(tcp.route.node()).connectOnRdma();
    dialling = dial;
    AsyncSteps.whenDone(
        dial,
        this::onConnected,
        cause -> {
          if (!dial.isCancelled()) {
            onFailed(cause);
          }
        });
  }

  private void onConnected(Connection connection) {
    Greeting greeting;
    try {
      greeting = Greeting.decode(connection.greeting());
      if (!greeting.isOfSameProcess(tcp.greeting)) {
        throw new IOException("the node has changed meanwhile");
      }
    } catch (IOException e) {
      connection.link().close();
      onFailed(e);
      return;
    }
    loop.schedule(closeIdle, loop.nowNs() + IDLE_CHECK_NS);
    tcp.peer.use(connection, greeting);
  }

  private void onFailed(Throwable cause) {
    LOG.debug("still on tcp to {}: {}", tcp.route.node(), cause.getMessage());
    dialLater();
  }

  private void closeIdle() {
    if (tcp.demand.isIdle()) {
      tcp.peer.endUpgrade();
    } else {
      loop.schedule(closeIdle, loop.nowNs() + IDLE_CHECK_NS);
    }
  }
}
