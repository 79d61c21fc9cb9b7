package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Control links to the other members, by id. An address comes from the map, or from the member
 * itself, which is how voters that have all moved find each other before any can change the map.
 * The two are tried in turn until one answers, so a process that only claims to be a member cannot
 * take the link from the one that is.
 */
final class ControlLinks implements ControlTransport {
  private record Peer(String address, ControlClient client) {}

  private final LoopThread thread;
  private final Dialer dialer;
  private final long cluster;
  private final Member self;
  private final long timeoutNs;
  private final ControlServer.Handler local;
  private final Map<Long, String> addresses = new HashMap<>();
  private final Map<Long, String> claimed = new HashMap<>();
  private final Map<Long, Peer> links = new HashMap<>();
  private List<Member> members = List.of();

  /** {@code local} answers the calls that the node makes to itself. */
  ControlLinks(
      LoopThread thread, Dialer dialer, long cluster, Member self, ControlServer.Handler local) {
    this.thread = thread;
    this.dialer = dialer;
    this.cluster = cluster;
    this.self = self;
    this.local = local;
    timeoutNs = NodeContext.callTimeout(Duration.ofNanos(self.leaseNs())).toNanos();
  }

  /**
   * Takes the addresses that have changed in the map. The others may be older than what a member
   * has said of itself. Both kinds of {@code learn} run on the loop.
   */
  void learn(ClusterMap map) {
    for (Member member : map.members()) {
      if (members.stream()
          .noneMatch(old -> old.id() == member.id() && old.address().equals(member.address()))) {
        addresses.put(member.id(), member.address());
      }
    }
    for (Member old : members) {
      if (map.member(old.id()) == null) {
        // The link stays for one more time-out, so that the node can hear that it was removed.
        thread
            .loop()
            .schedule(new Timer(() -> forget(old.id())), thread.loop().nowNs() + timeoutNs);
      }
    }
    members = map.members();
  }

  void learn(long node, String address) {
    claimed.put(node, address);
    addresses.putIfAbsent(node, address);
  }

  void close() {
    List.copyOf(links.keySet()).forEach(this::forget);
  }

  @Nullable String addressOf(long node) {
    return addresses.get(node);
  }

  /** From any thread. */
  @Override
  public CompletableFuture<byte[]> call(long node, byte[] request) {
    CompletableFuture<byte[]> reply = new CompletableFuture<>();
    thread.execute(
        () ->
            AsyncSteps.whenDone(
                callNow(node, request), reply::complete, reply::completeExceptionally));
    return reply;
  }

  private CompletableFuture<byte[]> callNow(long node, byte[] request) {
    String address = addresses.get(node);
    if (node == self.id()) {
      try {
        return local.handle(ByteBuffer.wrap(request).order(LITTLE_ENDIAN));
      } catch (ProtocolException e) {
        return CompletableFuture.failedFuture(e);
      }
    } else if (address == null) {
      return CompletableFuture.failedFuture(
          new IOException("no address for " + Member.nameOf(node)));
    }
    Peer peer = links.get(node);
    if (peer == null || !peer.address.equals(address)) {
      if (peer != null) {
        peer.client.close();
      }
      byte[] intent =
          new PeerIntent(cluster, self.id(), node, PeerIntent.CONTROL, self.address()).encode();
      Connector connector = dialer.to(NodeAddresses.parse(address), intent);
      peer = new Peer(address, new ControlClient(thread.loop(), connector, timeoutNs));
      links.put(node, peer);
    }
    ControlClient client = peer.client;
    CompletableFuture<byte[]> reply = client.call(request);
    AsyncSteps.whenDone(
        reply,
        answer -> {},
        failure -> {
          if (!client.isLinked()) {
            addresses.replace(node, address, otherAddress(node, address));
          }
        });
    return reply;
  }

  private String otherAddress(long node, String failed) {
    return Stream.concat(
            Stream.ofNullable(claimed.get(node)),
            members.stream().filter(member -> member.id() == node).map(Member::address))
        .filter(address -> !address.equals(failed))
        .findFirst()
        .orElse(failed);
  }

  private void forget(long node) {
    addresses.remove(node);
    claimed.remove(node);
    Peer peer = links.remove(node);
    if (peer != null) {
      peer.client.close();
    }
  }
}
