package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * Calls the other members' addresses while this one recovers its data, so that one which has lost
 * its disk hears of its cluster before it serves as a store of its own. Afterwards {@link
 * PeerWatch} does. On the control loop.
 */
final class MemberCalls {

  /** However short its lease, a JVM that has just started needs time to answer a handshake. */
  private static final Duration LEAST_LISTENING = Duration.ofSeconds(1);

  private final Loop loop;
  private final ControlTransport transport;
  private final Member self;
  private final ClusterMap map;
  private final Timer next = new Timer(this::callAll);

  MemberCalls(Loop loop, ControlTransport transport, Member self, ClusterMap map) {
    this.loop = loop;
    this.transport = transport;
    this.self = self;
    this.map = map;
  }

  /** How long a node that is no member listens for calls. One that took a free port need not. */
  static Duration listeningTime(NodeContext context) {
    return context.hasFixedPort()
        ? Collections.max(List.of(context.callTimeout(), LEAST_LISTENING))
        : Duration.ZERO;
  }

  void callAll() {
    loop.schedule(next, loop.nowNs() + self.leaseNs() / PeerWatch.ROUNDS_PER_LEASE);

    for (Member member : map.members()) {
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
