package io.batonkv.server.ops;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.ClusterHealth;
import io.batonkv.server.cluster.ControlClient;
import io.batonkv.server.cluster.ControlReply;
import io.batonkv.server.cluster.ControlServer;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.ProbeReply;
import io.batonkv.server.cluster.ProbeResults;
import io.batonkv.server.cluster.ViewRequest;
import io.batonkv.server.cluster.Zones;
import io.batonkv.server.config.Json;
import io.batonkv.server.time.ClockThread;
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
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Asks a cluster's leader, which it finds from any member. One thread at a time may use it. */
public final class AdminClient implements AutoCloseable {
  private static final long POLL_MS = 100;
  private static final int POLLS_FOR_A_CHANGE = 20;

  /** Once a member has answered, how long a status waits for there to be a leader. */
  private static final long ELECTION_NS = SECONDS.toNanos(3);

  /**
   * A drain or a change of copies fails when the map has not changed for this long, or the time-out
   * if that is longer.
   */
  private static final Duration STALL = Duration.ofMinutes(2);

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

  public AdminClient(List<InetSocketAddress> nodes, Credentials credentials, Duration timeout) {
    this.timeout = timeout;
    seeds = nodes.stream().map(Endpoints::describe).toList();
    // A node that is paused must leave time to ask the others.
    callTimeout = timeout.dividedBy(3);
    dialer = new Dialer(thread, new DialSettings(TcpDialer.NAME, credentials, callTimeout, 1));
  }

  /** What the leader says. */
  public ClusterStatus status() throws IOException {
    ControlReply answer = ask(ControlTopic.STATUS.request(), ELECTION_NS);
    return answer.confirmed()
        ? new ClusterStatus(
            requireNonNull(answer.map()), answer.from(), answer.problem(), Set.of(), List.of())
        : new ClusterStatus(
            requireNonNull(map),
            Member.NONE,
            "no leader answers; most voters may be down",
            Set.of(),
            List.of());
  }

  /**
   * The status, checked by probing each member. A map goes on listing a dead node as up until its
   * lease has ended, and for good if there is no leader to change it.
   */
  public ClusterStatus inspect() throws IOException {
    ClusterStatus status = status();
    ClusterMap seen = status.map();
    Map<Member, String> addresses = new LinkedHashMap<>();
    for (Member member : seen.members()) {
      if (member.isAlive()) {
        addresses.put(member, addressOf(member.id()).orElse(contact));
      }
    }
    ProbeResults probes = probe(addresses.values(), soFar -> false);
    String problem = status.problem();
    Set<Long> silent = new HashSet<>();
    List<String> warnings = new ArrayList<>();
    for (Member member : seen.members()) {
      ProbeReply reply = probes.replies().get(addresses.get(member));
      if (!member.isAlive()) {
        warnings.add("node " + member + " is down");
      } else if (reply == null
          || reply.node() != member.id()
          || reply.state() == ProbeReply.State.RETURNING) {
        silent.add(member.id());
        warnings.add("node " + member + " does not answer");
        problem = problem.isEmpty() ? warnings.get(warnings.size() - 1) : problem;
      } else if (!reply.trouble().isEmpty()) {
        warnings.add("node " + member + " refuses writes: " + reply.trouble());
      }
      if (reply != null && reply.node() == member.id() && reply.skewMs() != 0) {
        warnings.add(
            "the clock of node " + member + " is " + ClockThread.describeSkew(reply.skewMs()));
      }
    }
    List<Member> refusing = seen.members().stream().filter(member -> !member.evicts()).toList();
    if (!refusing.isEmpty() && refusing.size() < seen.members().size()) {
      warnings.add("no key is evicted, because --when-full is refuse on " + refusing);
    }
    String risk = ClusterHealth.riskOf(seen);
    if (!risk.isEmpty() && silent.isEmpty() && ClusterHealth.outageOf(seen).isEmpty()) {
      warnings.add(0, risk);
    }
    if (silent.isEmpty() && ClusterHealth.outageOf(seen).isEmpty()) {
      warnings.addAll(Zones.warningsOf(seen));
    }
    return new ClusterStatus(seen, status.leader(), problem, silent, warnings);
  }

  /**
   * Asks all members at once. Returns the fields of each one's answer behind its {@code id} and
   * {@code address}, or an {@code error} in their place. Throws if none answers.
   */
  public List<Map<String, Object>> view(ViewRequest request) throws IOException {
    ask(ControlTopic.STATUS.request(), 0);
    List<Member> members = requireNonNull(map).members();
    Duration wait = callTimeout.multipliedBy(2).plus(request.interval());
    List<Map<String, Object>> answers = new ArrayList<>();
    List<CompletableFuture<byte[]>> replies = new ArrayList<>();
    for (Member member : members) {
      String address = addressOf(member.id()).orElse(contact);
      Map<String, Object> fields = new LinkedHashMap<>();
      fields.put("id", Member.nameOf(member.id()));
      fields.put("address", address);
      answers.add(fields);
      ControlClient client = ControlClient.visiting(thread.loop(), dialer, address, wait);
      replies.add(
          AsyncSteps.on(thread, () -> client.call(request.encode()))
              .whenCompleteAsync((reply, failure) -> client.close(), thread));
    }
    for (int i = 0; i < answers.size(); i++) {
      try {
        answers.get(i).putAll(Json.parseObject(new String(replies.get(i).join(), UTF_8)));
      } catch (CompletionException e) {
        answers
            .get(i)
            .put("error", String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()));
      }
    }
    if (answers.stream().allMatch(fields -> fields.containsKey("error"))) {
      throw new IOException(
          "no answer from " + answers.get(0).get("address") + ": " + answers.get(0).get("error"));
    }
    return answers;
  }

  /** Reads the leader's clock, or another member's if there is no leader. */
  NodeClock clock() throws IOException {
    ask(ControlTopic.STATUS.request(), 0);
    byte[] time = send(contact, ControlTopic.CLOCK.request());
    if (time.length != Long.BYTES) {
      throw new ProtocolException(contact + " sent a time of " + time.length + " bytes");
    }
    return new NodeClock(ByteBuffer.wrap(time).order(LITTLE_ENDIAN).getLong(), System.nanoTime());
  }

  /** Returns once the node's shards have moved, and it has left the map. */
  public void remove(long id, boolean force) throws IOException {
    remove(id, force, copies -> {});
  }

  /** {@code progress} is told how many copies the node has left, whenever that changes. */
  public void remove(long id, boolean force, LongConsumer progress) throws IOException {
    byte[] request = ControlTopic.REMOVE.begin(9).putLong(id).put((byte) (force ? 1 : 0)).array();
    Progress drain = new Progress("the drain has stalled with %d copies left", progress);
    for (boolean accepted = false; ; sleep()) {
      // Asked again each time, since a new leader may not have heard of it.
      ControlReply answer = ask(request, accepted ? stallNs() : timeout.toNanos());
      ClusterMap seen = leaderMap(answer);
      if (accepted && seen.member(id) == null) {
        return;
      } else if (!answer.granted() && !accepted) {
        throw new IOException("cannot remove node " + Member.nameOf(id) + ": " + answer.problem());
      }
      accepted = true;
      drain.note(seen, seen.shards().stream().filter(shard -> shard.stateOf(id) != null).count());
    }
  }

  /**
   * Returns once each shard has so many copies, or one on every node that is up. {@code progress}
   * is told how many shards do not, whenever that changes.
   */
  public void setReplicas(int replicas, LongConsumer progress) throws IOException {
    byte[] request = ControlTopic.REPLICAS.begin(Integer.BYTES).putInt(replicas).array();
    Progress change = new Progress("the change has stalled with %d shards left", progress);
    for (boolean begun = false; ; sleep()) {
      ControlReply answer =
          begun ? ask(ControlTopic.STATUS.request(), stallNs()) : ask(request, timeout.toNanos());
      ClusterMap seen = leaderMap(answer);
      if (!begun && !answer.granted()) {
        throw new IOException("cannot set --replicas to " + replicas + ": " + answer.problem());
      } else if (begun && seen.replicas() != replicas) {
        throw new IOException("--replicas has meanwhile been set to " + seen.replicas());
      }
      begun = seen.replicas() == replicas;
      long left = shardsWithout(replicas, seen);
      if (begun && left == 0) {
        return;
      }
      change.note(seen, left);
    }
  }

  public Users users() throws IOException {
    return leaderMap(ask(ControlTopic.USERS.request(), timeout.toNanos())).users();
  }

  /** Returns once the change is kept, and has reached the members that answer. */
  public void change(UserChange change) throws IOException {
    byte[] body = change.encode();
    byte[] request = ControlTopic.CHANGE_USER.begin(body.length).put(body).array();
    long deadlineNs = System.nanoTime() + stallNs();
    // It is asked for again if it does not show, since a new leader may not have heard of it.
    for (boolean accepted = false; System.nanoTime() < deadlineNs; accepted = true) {
      ControlReply answer = ask(request, timeout.toNanos());
      ClusterMap seen = leaderMap(answer);
      if (!answer.granted() && !(accepted && change.isDoneIn(seen.users()))) {
        throw new IOException(answer.problem());
      }
      for (int polls = 0; polls < POLLS_FOR_A_CHANGE && !change.isDoneIn(seen.users()); polls++) {
        sleep();
        seen = leaderMap(ask(ControlTopic.USERS.request(), timeout.toNanos()));
      }
      if (change.isDoneIn(seen.users())) {
        awaitMembers(seen);
        return;
      }
    }
    throw new IOException("the change was accepted, and is not yet kept; see baton user list");
  }

  /** So that a new secret works at once wherever it is tried. A silent member has no lease. */
  private void awaitMembers(ClusterMap seen) throws IOException {
    List<String> addresses =
        seen.members().stream()
            .filter(Member::isAlive)
            .flatMap(member -> addressOf(member.id()).stream())
            .toList();
    long deadlineNs = System.nanoTime() + timeout.toNanos();
    while (!addresses.isEmpty()
        && System.nanoTime() < deadlineNs
        && probe(addresses, soFar -> false).replies().values().stream()
            .map(ProbeReply::map)
            .anyMatch(its -> its != null && its.version() < seen.version())) {
      sleep();
    }
  }

  private static ClusterMap leaderMap(ControlReply answer) throws IOException {
    ClusterMap seen = answer.confirmed() ? answer.map() : null;
    if (seen == null) {
      throw new IOException("no leader answers; most voters may be down");
    }
    return seen;
  }

  @Override
  public void close() {
    thread.close();
    dialer.close();
  }

  private static long shardsWithout(int replicas, ClusterMap map) {
    long wanted = Math.min(replicas, map.members().stream().filter(Member::isWilling).count());
    return map.shards().stream()
        .filter(
            shard ->
                shard.holders().size() > replicas
                    || shard.votesInSync() < wanted
                    || shard.isChanging())
        .count();
  }

  private long stallNs() {
    return Math.max(STALL.toNanos(), timeout.toNanos());
  }

  /** Returns the leader's answer, or after so long without one, another member's. */
  private ControlReply ask(byte[] request, long leaderWaitNs) throws IOException {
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

  private ProbeResults probe(Collection<String> addresses, Predicate<ProbeResults> enough) {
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

  private static void sleep() throws InterruptedIOException {
    try {
      Thread.sleep(POLL_MS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for the cluster");
    }
  }

  /** Follows work that the cluster does over many maps. */
  private final class Progress {
    private final String stalled;
    private final LongConsumer listener;
    private long left = -1;
    private long version;
    private long changedAtNs;

    /** {@code stalled} is a format that takes how much is left. */
    Progress(String stalled, LongConsumer listener) {
      this.stalled = stalled;
      this.listener = listener;
    }

    void note(ClusterMap seen, long leftNow) throws IOException {
      if (leftNow != left) {
        left = leftNow;
        listener.accept(left);
      }
      if (seen.version() != version) {
        version = seen.version();
        changedAtNs = System.nanoTime();
      } else if (System.nanoTime() - changedAtNs > stallNs()) {
        throw new IOException(
            stalled.formatted(left)
                + ", and goes on when it can; check that the other nodes are up and have room");
      }
    }
  }
}
