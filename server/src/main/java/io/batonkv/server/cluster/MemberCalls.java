package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Keeps calling the other members' addresses, so that one which has lost its disk hears of its
 * cluster before it serves as a store of its own. Voters call, and so does any member that has no
 * lease, since then the voters may be the ones that are missing. On the control loop.
 */
final class MemberCalls {
  private static final int CALLS_PER_NODE_LEASE = 4;

  /** However short its lease, a JVM that has just started needs time to answer a handshake. */
  private static final Duration LEAST_LISTENING = Duration.ofSeconds(1);

  private final Loop loop;
  private final ControlTransport transport;
  private final Member self;
  private final Supplier<ClusterMap> map;
  private final BooleanSupplier leased;
  private final Timer next = new Timer(this::callAll);

  MemberCalls(
      Loop loop,
      ControlTransport transport,
      Member self,
      Supplier<ClusterMap> map,
      BooleanSupplier leased) {
    this.loop = loop;
    this.transport = transport;
    this.self = self;
    this.map = map;
    this.leased = leased;
  }

  /** How long a node that is no member listens for calls. One that took a free port need not. */
  static Duration listeningTime(NodeContext context) {
    return context.hasFixedPort()
        ? Collections.max(List.of(context.nodeLease(), LEAST_LISTENING))
        : Duration.ZERO;
  }

  void callAll() {
    loop.schedule(next, loop.nowNs() + self.leaseNs() / CALLS_PER_NODE_LEASE);
    Member listed = map.get().member(self.id());
    if (listed == null || (!listed.voter() && leased.getAsBoolean())) {
      return;
    }
    for (Member member : map.get().members()) {
      if (member.id() != self.id() && !member.draining()) {
        AsyncSteps.whenDone(
            transport.call(member.id(), ControlTopic.PING.request()), answer -> {}, failure -> {});
      }
    }
  }

  void stop() {
    loop.cancel(next);
  }
}
