package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.server.control.Answer;
import io.batonkv.server.control.Topic;
import io.batonkv.server.peer.Caller;
import io.batonkv.server.peer.Intent;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ProtocolException;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** A starting node's first word with the members that {@code --join} names. It blocks. */
final class Seeds {
  private static final long RETRY_MS = 100;

  /** What a member said, and where it was found. */
  record Contact(InetSocketAddress address, long node, ClusterMap map) {}

  private final LoopThread thread;
  private final Dialer dialer;
  private final Host host;
  private final List<InetSocketAddress> seeds;

  /**
   * The node's own address is passed over, so the first node can be given the same flag as the
   * rest.
   */
  Seeds(LoopThread thread, Dialer dialer, Host host) {
    this.thread = thread;
    this.dialer = dialer;
    this.host = host;
    seeds = host.settings().join().stream().filter(seed -> !isOwn(seed)).toList();
  }

  boolean isEmpty() {
    return seeds.isEmpty();
  }

  /** Whether trying again would be of no use. */
  static boolean isRefusal(IOException failure) {
    return failure instanceof DialException e && e.reason() != DialException.Reason.UNREACHABLE;
  }

  /** Tries them in turn for so long. A refusal ends it at once. */
  Contact ask(Intent intent, Duration patience) throws IOException {
    long deadlineNs = System.nanoTime() + patience.toNanos();
    while (true) {
      IOException failure = null;
      for (InetSocketAddress seed : seeds) {
        try {
          return ask(seed, intent);
        } catch (IOException e) {
          if (isRefusal(e)) {
            throw e;
          }
          failure = e;
        }
      }
      if (System.nanoTime() - deadlineNs >= 0) {
        throw requireNonNull(failure);
      }
      new CompletableFuture<Boolean>().completeOnTimeout(true, RETRY_MS, MILLISECONDS).join();
    }
  }

  /** The host that a map has for this node, unless that is an address which it no longer has. */
  static String ownHostIn(ClusterMap map, long node) {
    Member last = map.member(node);
    String host = last == null ? "" : addressOf(last).getHostString();
    boolean literal = host.matches("[\\d.]*|.*:.*");
    if (last != null && (!literal || isLocal(new InetSocketAddress(host, 0).getAddress()))) {
      return host;
    }
    return hostToward(
        addressOf(
            map.members().stream()
                .filter(m -> m.id() != node)
                .findFirst()
                .orElse(map.members().get(0))));
  }

  private static InetSocketAddress addressOf(Member member) {
    return NodeAddresses.parse(member.address()).get(0);
  }

  private static boolean isLocal(@Nullable InetAddress address) {
    try {
      return address != null
          && (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null);
    } catch (SocketException e) {
      return false;
    }
  }

  /** The address from which this host reaches another. Nothing is sent. */
  static String hostToward(InetSocketAddress seed) {
    try (DatagramSocket socket = new DatagramSocket()) {
      socket.connect(new InetSocketAddress(seed.getHostString(), seed.getPort()));
      return socket.getLocalAddress().getHostAddress();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot tell this node's address; give --advertise", e);
    }
  }

  private Contact ask(InetSocketAddress seed, Intent intent) throws IOException {
    byte[] reachedAt = seed.getHostString().getBytes(UTF_8);
    byte[] request = Topic.JOIN.begin(reachedAt.length).put(reachedAt).array();
    Caller caller =
        new Caller(
            thread.loop(),
            dialer.to(List.of(seed), intent.encode()),
            2 * host.nodeLease().toNanos());
    try {
      Answer answer = Answer.decode(Steps.on(thread, () -> caller.call(request)).join());
      if (answer.map() == null) {
        throw new ProtocolException("an answer with no map");
      }
      return new Contact(seed, answer.from(), answer.map());
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
    } finally {
      thread.await(caller::close);
    }
  }

  private boolean isOwn(InetSocketAddress seed) {
    InetAddress address = new InetSocketAddress(seed.getHostString(), seed.getPort()).getAddress();
    InetAddress bound = host.bound().getAddress();
    return seed.getPort() == host.bound().getPort()
        && (bound.equals(address) || (bound.isAnyLocalAddress() && isLocal(address)));
  }
}
