package io.batonkv.server.ops;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.ControlClient;
import io.batonkv.server.cluster.ControlReply;
import io.batonkv.server.cluster.ControlServer;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.ProbeReply;
import io.batonkv.server.cluster.ProbeResults;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds a cluster's leader from any member, and asks it. One thread at a time may use it. */
final class LeaderClient implements AutoCloseable {
  private static final long POLL_MS = 100;

  private final LoopThread thread = new LoopThread("baton-admin");
  private final Dialer dialer;
  private final Duration timeout;
  private final Duration callTimeout;
  private final List<String> seeds;
  private final Map<String, ControlClient> clients = new HashMap<>();
  private @Nullable ClusterMap map;
  private long leader = Member.NONE;

  /** Where the latest answer came from. */
  private String contact = "";

  LeaderClient(List<InetSocketAddress> nodes, Credentials credentials, Duration timeout) {
    this.timeout = timeout;
    seeds = nodes.stream().map(Endpoints::describe).toList();
    // A node that is paused must leave time to ask the others.
    callTimeout = timeout.dividedBy(3);
    dialer = new Dialer(thread, new DialSettings(TcpDialer.NAME, credentials, callTimeout, 1));
  }

  /** The newest that any answer has had. */
  ClusterMap map() {
    return requireNonNull(map);
  }

  String addressOf(Member member) {
    return addressOf(member.id()).orElse(contact);
  }

  /** Asks the node that answered last. */
  byte[] askAgain(byte[] request) throws IOException {
    return send(contact, request);
  }

  /** Asks one member on a link of its own. {@code work} is how long it may take to answer. */
  CompletableFuture<byte[]> askMember(Member member, byte[] request, Duration work) {
    ControlClient client =
        ControlClient.visiting(
            thread.loop(), dialer, addressOf(member), callTimeout.multipliedBy(2).plus(work));
    return AsyncSteps.on(thread, () -> client.call(request))
        .whenCompleteAsync((reply, failure) -> client.close(), thread);
  }

  @Override
  public void close() {
    thread.close();
    dialer.close();
  }

  /** Returns the leader's answer, or after so long without one, another member's. */
  ControlReply ask(byte[] request, long leaderWaitNs) throws IOException {
    long startNs = System.nanoTime();
    while (map == null) {
      chooseStore(System.nanoTime() - startNs > timeout.toNanos());
    }
    ControlReply unconfirmed = null;
    while (true) {
      IOException failure = null;
      Deque<String> untried = new ArrayDeque<>(candidates());
      for (Set<String> tried = new HashSet<>(); !untried.isEmpty(); ) {
        String node = untried.removeFirst();
        if (!tried.add(node)) {
          continue;
        }
        try {
          ControlReply answer = call(node, request);
          if (answer.confirmed()) {
            return answer;
          }
          unconfirmed = answer;
          addressOf(leader).ifPresent(untried::addFirst);
        } catch (ControlServer.DeniedException e) {
          throw e;
        } catch (IOException e) {
          failure = failure == null ? e : failure;
        }
      }
      long waitedNs = System.nanoTime() - startNs;
      if (unconfirmed != null && waitedNs > leaderWaitNs) {
        return unconfirmed;
      } else if (failure != null && unconfirmed == null && waitedNs > timeout.toNanos()) {
        throw failure;
      }
      sleep();
    }
  }

  /**
   * Takes the map of the store that the seeds mean, as a client would, or pauses while they start.
   */
  private void chooseStore(boolean lastTry) throws IOException {
    ProbeResults probes = probe(seeds, soFar -> soFar.accountsFor(seeds));
    if (probes.replies().isEmpty()) {
      throw probes.failures().values().iterator().next();
    }
    ClusterMap chosen = probes.chooseMap();
    Map.Entry<String, ProbeReply> starting =
        probes.replies().entrySet().stream()
            .filter(each -> each.getValue().map() == null)
            .findFirst()
            .orElse(null);
    if (starting == null || (chosen != null && chosen.members().size() > 1)) {
      map = chosen;
    } else if (lastTry) {
      throw new IOException(starting.getKey() + " is not ready: " + starting.getValue().trouble());
    } else {
      sleep();
    }
  }

  ProbeResults probe(Collection<String> addresses, Predicate<ProbeResults> enough) {
    return ProbeResults.of(
        thread, dialer, callTimeout.multipliedBy(2), addresses, Member.NONE, enough);
  }

  private List<String> candidates() {
    List<String> all = new ArrayList<>(addressOf(leader).stream().toList());
    all.addAll(seeds);
    if (map != null) {
      map.members().stream()
          .filter(Member::voter)
          .forEach(m -> addressOf(m.id()).ifPresent(all::add));
    }
    return all;
  }

  /** A node that is alone may not know its own address. */
  private Optional<String> addressOf(long id) {
    return Optional.ofNullable(map == null || map.members().size() == 1 ? null : map.member(id))
        .map(Member::address);
  }

  /** Asks for the status first, so that no other request reaches a node of another cluster. */
  private ControlReply call(String node, byte[] request) throws IOException {
    if (request[0] != ControlTopic.STATUS.request()[0]) {
      call(node, ControlTopic.STATUS.request());
    }
    ControlReply answer = ControlReply.decode(send(node, request));
    ClusterMap its = answer.map();
    if (its == null) {
      throw new IOException(node + " has no map of its cluster yet");
    } else if (map != null && its.id() != map.id()) {
      throw new IOException(
          "%s is in cluster %s, not %s"
              .formatted(node, Member.nameOf(its.id()), Member.nameOf(map.id())));
    }
    map = map == null || its.version() >= map.version() ? its : map;
    leader = answer.leader();
    contact = node;
    return answer;
  }

  private byte[] send(String node, byte[] request) throws IOException {
    ControlClient client =
        clients.computeIfAbsent(
            node,
            key ->
                ControlClient.visiting(thread.loop(), dialer, node, callTimeout.multipliedBy(2)));
    try {
      return AsyncSteps.on(thread, () -> client.call(request)).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
    }
  }

  static void sleep() throws InterruptedIOException {
    try {
      Thread.sleep(POLL_MS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for the cluster");
    }
  }
}
