package io.batonkv.server.ops;

import io.batonkv.server.access.NodeKeys;
import io.batonkv.server.config.Commands;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaPath;
import io.batonkv.transport.rdma.RdmaProbe;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;

/** Tests the paths to a running node: on tcp, and on each of its rails. */
final class PeerCheck {
  private static final Duration DIAL_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration STEP_TIMEOUT = Duration.ofSeconds(5);

  private static final String TCP_FIX =
      "start a node there, with a --bind that this host can reach and the same secret, and open its"
          + " port in the firewall";
  private static final String RDMA_FIX =
      "follow any advice above; otherwise run the doctor on that host too, and see whether 'rping'"
          + " works between the two. RoCE needs UDP port 4791 open";
  private static final String MTU_FIX =
      "give both hosts' interfaces the same MTU, and every switch and router between them at least"
          + " that; if they have it, look for drops in the switches' counters";

  /** What is done with a new link, on its loop. */
  private interface LinkUse<T> {
    CompletableFuture<T> start(LoopThread thread, Connection connection) throws IOException;
  }

  private final NodeSettings own;
  private final InetSocketAddress peer;
  private final CheckRunner checks;

  /** A mask of the node's rails that are up. The check that finds it has a thread of its own. */
  private volatile int rails;

  PeerCheck(NodeSettings own, InetSocketAddress peer, CheckRunner checks) {
    this.own = own;
    this.peer = peer;
    this.checks = checks;
  }

  void examine(boolean onRdma) {
    if (checks.check("peer tcp", TCP_FIX, this::tryTcp)
        && onRdma
        && checks.check("peer rdma", RDMA_FIX, this::findRails)) {
      for (int rest = rails; rest != 0; rest &= rest - 1) {
        int rail = Integer.numberOfTrailingZeros(rest);
        checks.check(
            "peer rail " + rail,
            RDMA_FIX,
            () -> dial(RdmaDialer.NAME, node -> node.connect(rail), this::tryPackets));
      }
    }
  }

  /** {@code path} describes the link, and leads the finding's text. */
  static DoctorFinding judge(String path, PathTrial.Reached reached) {
    PathTrial.Step step = reached.step();
    if (reached.failure() == null) {
      return DoctorFinding.ok(
          path
              + switch (step) {
                case SMALL, LARGE_OUT -> ": small and large requests are answered";
                case LARGE_IN ->
                    ": small and large packets pass both ways; the link has no datagrams";
                case DATAGRAM -> ": small and large packets and datagrams pass both ways";
              });
    } else if (step == PathTrial.Step.DATAGRAM) {
      return DoctorFinding.failure(
          path + ": small and large packets pass, but datagrams do not: " + reached.failure(),
          "see whether 'ibv_ud_pingpong' works between the two hosts; until it does, give the node --schedule turns");
    } else if (step == PathTrial.Step.SMALL) {
      return DoctorFinding.failure(
          path + ": the link was made, but a small request failed: " + reached.failure(),
          "see that node's log, and check that the network carries this traffic class");
    }
    return DoctorFinding.failure(
        "%s: small packets pass, but large ones %s the node do not: %s"
            .formatted(path, step == PathTrial.Step.LARGE_OUT ? "to" : "from", reached.failure()),
        MTU_FIX);
  }

  private DoctorFinding tryTcp() throws IOException {
    try {
      return dial(TcpDialer.NAME, Connector::connect, this::tryPackets);
    } catch (DialException e) {
      // The handshake has passed, and the node serves its clients only on other fabrics.
      if (e.reason() == DialException.Reason.FABRIC) {
        return DoctorFinding.note(Commands.reason(e));
      }
      throw e;
    }
  }

  private DoctorFinding findRails() throws IOException {
    rails =
        dial(
            RdmaDialer.NAME,
            Connector::connect,
            (thread, connection) -> {
              connection.link().close();
              return CompletableFuture.completedFuture(connection.rails());
            });
    int count = Integer.bitCount(rails);
    return DoctorFinding.ok("the node has " + count + (count == 1 ? " rail" : " rails") + " up");
  }

  private CompletableFuture<DoctorFinding> tryPackets(LoopThread thread, Connection connection)
      throws IOException {
    Link link = connection.link();
    String path = link.peer() + RdmaProbe.pathOf(link).map(this::describe).orElse("");
    return PathTrial.run(thread.loop(), link, STEP_TIMEOUT)
        .thenApply(reached -> judge(path, reached));
  }

  private String describe(RdmaPath path) {
    int ownClass = own.get(Settings.TRAFFIC_CLASS);
    return ", MTU %d, traffic class %d%s, ACK time-out %d ms"
        .formatted(
            path.mtu(),
            path.trafficClass(),
            ownClass == 0 || ownClass == path.trafficClass()
                ? ""
                : " (links to this host would have " + ownClass + ")",
            path.ackTimeout().toMillis());
  }

  private <T> T dial(
      String fabric, Function<Connector, CompletableFuture<Connection>> connect, LinkUse<T> use)
      throws IOException {
    DialSettings settings =
        new DialSettings(
            fabric, new NodeKeys(own.access()).credentials(), DIAL_TIMEOUT, 1, own.rdmaAddresses());
    CompletableFuture<T> outcome = new CompletableFuture<>();
    // A dialer must close while the thread that owns its links still runs.
    try (LoopThread thread = new LoopThread("baton-doctor-client");
        Dialer dialer = new Dialer(thread, settings)) {
      AsyncSteps.Step<Connection> start =
          made -> AsyncSteps.then(use.start(thread, made), outcome, outcome::complete);
      thread.execute(
          () -> AsyncSteps.then(connect.apply(dialer.to(List.of(peer))), outcome, start));
      return outcome.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    }
  }
}
