package io.batonkv.server.ops;

import static io.batonkv.server.ops.LeaderClient.sleep;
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
import io.batonkv.server.cluster.ControlReply;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.ProbeReply;
import io.batonkv.server.cluster.ProbeResults;
import io.batonkv.server.cluster.ViewRequest;
import io.batonkv.server.cluster.Zones;
import io.batonkv.server.config.Json;
import io.batonkv.server.time.ClockThread;
import io.batonkv.transport.connect.Credentials;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.LongConsumer;

/** What an operator asks of a cluster. One thread at a time may use it. */
public final class AdminClient implements AutoCloseable {

  private static final int POLLS_FOR_A_CHANGE = 20;

  /** Once a member has answered, how long a status waits for there to be a leader. */
  private static final long ELECTION_NS = SECONDS.toNanos(3);

  /**
   * A drain or a change of copies fails when the map has not changed for this long, or the time-out
   * if that is longer.
   */
  private static final Duration STALL = Duration.ofMinutes(2);

  private final LeaderClient cluster;
  private final Duration timeout;

  public AdminClient(List<InetSocketAddress> nodes, Credentials credentials, Duration timeout) {
    cluster = new LeaderClient(nodes, credentials, timeout);
    this.timeout = timeout;
  }

  /** What the leader says. */
  public ClusterStatus status() throws IOException {
    ControlReply answer = cluster.ask(ControlTopic.STATUS.request(), ELECTION_NS);
    return answer.confirmed()
        ? new ClusterStatus(
            requireNonNull(answer.map()), answer.from(), answer.problem(), Set.of(), List.of())
        : new ClusterStatus(
            cluster.map(),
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
        addresses.put(member, cluster.addressOf(member));
      }
    }
    ProbeResults probes = cluster.probe(addresses.values(), soFar -> false);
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
    cluster.ask(ControlTopic.STATUS.request(), 0);
    List<Member> members = cluster.map().members();

    List<Map<String, Object>> answers = new ArrayList<>();
    List<CompletableFuture<byte[]>> replies = new ArrayList<>();
    for (Member member : members) {

      Map<String, Object> fields = new LinkedHashMap<>();
      fields.put("id", Member.nameOf(member.id()));
      fields.put("address", cluster.addressOf(member));
      answers.add(fields);
      replies.add(cluster.askMember(member, request.encode(), request.interval()));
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
    cluster.ask(ControlTopic.STATUS.request(), 0);
    byte[] time = cluster.askAgain(ControlTopic.CLOCK.request());
    if (time.length != Long.BYTES) {
      throw new ProtocolException("the node sent a time of " + time.length + " bytes");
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
      ControlReply answer = cluster.ask(request, accepted ? stallNs() : timeout.toNanos());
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
          begun
              ? cluster.ask(ControlTopic.STATUS.request(), stallNs())
              : cluster.ask(request, timeout.toNanos());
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
    return leaderMap(cluster.ask(ControlTopic.USERS.request(), timeout.toNanos())).users();
  }

  /** Returns once the change is kept, and has reached the members that answer. */
  public void change(UserChange change) throws IOException {
    byte[] body = change.encode();
    byte[] request = ControlTopic.CHANGE_USER.begin(body.length).put(body).array();
    long deadlineNs = System.nanoTime() + stallNs();
    // It is asked for again if it does not show, since a new leader may not have heard of it.
    for (boolean accepted = false; System.nanoTime() < deadlineNs; accepted = true) {
      ControlReply answer = cluster.ask(request, timeout.toNanos());
      ClusterMap seen = leaderMap(answer);
      if (!answer.granted() && !(accepted && change.isDoneIn(seen.users()))) {
        throw new IOException(answer.problem());
      }
      for (int polls = 0; polls < POLLS_FOR_A_CHANGE && !change.isDoneIn(seen.users()); polls++) {
        sleep();
        seen = leaderMap(cluster.ask(ControlTopic.USERS.request(), timeout.toNanos()));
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
        seen.members().stream().filter(Member::isAlive).map(cluster::addressOf).toList();
    long deadlineNs = System.nanoTime() + timeout.toNanos();
    while (seen.members().size() > 1
        && System.nanoTime() < deadlineNs
        && cluster.probe(addresses, soFar -> false).replies().values().stream()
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
    cluster.close();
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
