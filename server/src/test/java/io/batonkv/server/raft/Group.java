package io.batonkv.server.raft;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.raft.RatisRegister.Settings;
import io.batonkv.server.raft.Register.Value;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;

/** Real registers in one JVM, joined by a transport that a test can cut. */
final class Group implements Closeable {
  static final long CLUSTER = 0xC1;
  private static final Duration ELECTION_TIMEOUT = Duration.ofMillis(120);

  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** Something to try on whichever node leads. */
  interface Attempt<T> {
    CompletableFuture<T> on(RatisRegister leader, long term);
  }

  private record Direction(long from, long to) {}

  final List<Throwable> failures = new CopyOnWriteArrayList<>();
  final AtomicInteger snapshotsSent = new AtomicInteger();
  volatile boolean duplicating;
  volatile boolean losingVotes;

  /** Its leader's appends are lost, but for those that bring a newcomer up to date. */
  volatile long termThatReachesOnlyNewcomers = -1;

  /** Appends that would tell a peer that it is the only voter are lost. */
  volatile boolean losingWordOfSoleVote;

  final AtomicInteger wordsOfSoleVoteLost = new AtomicInteger();

  /** It is brought up to date as a newcomer, and then cut off. */
  volatile long failingOnceAVoter = Register.NONE;

  /** It is brought up to date as a newcomer, but no append that it gets says that it is a voter. */
  volatile long neverToldThatItVotes = Register.NONE;

  long generation = 1;

  private final Path directory;
  private Duration electionTimeout = ELECTION_TIMEOUT;
  private final Map<Long, RatisRegister> running = new ConcurrentHashMap<>();
  private final Set<Direction> cuts = ConcurrentHashMap.newKeySet();
  private final Map<Direction, Integer> preVotesLost = new ConcurrentHashMap<>();

  Group(Path directory) {
    this.directory = directory;
  }

  /** As large as a cluster map, and different for each version. */
  static Value value(long version) {
    byte[] bytes = new byte[16_000];
    new Random(version).nextBytes(bytes);
    return new Value(version, bytes);
  }

  static void await(String what, BooleanSupplier condition) {
    long startNs = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertTrue(System.nanoTime() - startNs < PATIENCE.toNanos(), "waited in vain until " + what);
      LockSupport.parkNanos(2_000_000);
    }
  }

  Settings settings(long node) {
    return new Settings(
        directory.resolve("node-" + node),
        CLUSTER,
        generation,
        node,
        electionTimeout,
        Duration.ofDays(1));
  }

  RatisRegister node(long node) {
    return running.get(node);
  }

  RatisRegister found(long node, long version) throws IOException {
    running.put(
        node, RatisRegister.found(settings(node), transport(node), value(version), failures::add));
    return node(node);
  }

  void open(long... nodes) throws IOException {
    for (long node : nodes) {
      running.put(node, RatisRegister.open(settings(node), transport(node), failures::add));
    }
  }

  /** Voters 1, 2 and 3, with version 1. */
  void foundThree() throws IOException {
    found(1, 1);
    open(2, 3);
    setVoters(1, 2, 3);
  }

  /** Its peers hear nothing of it, as after a crash. */
  void stop(long... nodes) throws IOException {
    for (long node : nodes) {
      running.remove(node).close();
    }
  }

  void cut(long from, long to) {
    cuts.add(new Direction(from, to));
  }

  void isolate(long node) {
    for (long other : running.keySet()) {
      cut(node, other);
      cut(other, node);
    }
  }

  void heal() {
    cuts.clear();
  }

  /** The node's present term, whatever its role. */
  long termOf(long node) {
    return ByteBuffer.wrap(ask(node, RaftEnvelope.Kind.TERM, new byte[0])).getLong();
  }

  /** How many times {@code from} has asked {@code to} across a cut whether it might be elected. */
  int preVotesLost(long from, long to) {
    return preVotesLost.getOrDefault(new Direction(from, to), 0);
  }

  /**
   * Gives the nodes that start from now on an election timeout that no test outlasts. A leader then
   * never steps down for want of answers, and only a founder campaigns without being told to.
   */
  void disableElectionTimers() {
    electionTimeout = Duration.ofHours(1);
  }

  /** Gives the nodes that start from now on their usual election timeout again. */
  void enableElectionTimers() {
    electionTimeout = ELECTION_TIMEOUT;
  }

  /** Offers a node one entry, as the leader of some term would. */
  CompletableFuture<byte[]> append(long node, long leaderTerm, long entryTerm) {
    byte[] body =
        AppendEntriesRequestProto.newBuilder()
            .setLeaderTerm(leaderTerm)
            .addEntries(LogEntryProto.newBuilder().setTerm(entryTerm))
            .build()
            .toByteArray();
    return node(node)
        .handle(RaftEnvelope.wrap(settings(node), node, RaftEnvelope.Kind.APPEND_ENTRIES, body));
  }

  /** A node that a majority has just confirmed. */
  long leader() {
    return onLeader((leader, term) -> leader.confirm(term).thenApply(value -> idOf(leader)));
  }

  void makeLeader(long node) {
    while (leader() != node) {
      onLeader((leader, term) -> leader.handOver(node));
    }
  }

  void setVoters(long... nodes) {
    Set<Long> voters = LongStream.of(nodes).boxed().collect(Collectors.toSet());
    onLeader(
        (leader, term) ->
            leader.setVoters(voters).thenRun(() -> assertEquals(voters, leader.voters())));
  }

  /** Raises the version one by one. */
  void advance(long from, long to) {
    for (long version = from; version < to; version++) {
      long expected = version;
      Value next = value(version + 1);
      assertEquals(
          next.version(),
          onLeader((leader, term) -> leader.replace(term, expected, next)).version());
    }
  }

  void assertHolds(long version) {
    Value value = onLeader(RatisRegister::confirm);
    assertEquals(version, value.version());
    assertArrayEquals(value(version).bytes(), value.bytes());
  }

  /** Retries, since on a busy machine the leader may change at any time. */
  <T> T onLeader(Attempt<T> attempt) {
    long startNs = System.nanoTime();
    Throwable last = null;
    while (System.nanoTime() - startNs < PATIENCE.toNanos()) {
      RatisRegister leader =
          running.values().stream()
              .max(Comparator.comparingLong(RatisRegister::leadingTerm))
              .orElseThrow();
      try {
        return attempt.on(leader, leader.leadingTerm()).join();
      } catch (CompletionException e) {
        if (e.getCause() instanceof AssertionError failed) {
          throw failed;
        }
        last = e;
      }
      LockSupport.parkNanos(5_000_000);
    }
    throw new AssertionError("no leader succeeded; failures: " + failures, last);
  }

  @Override
  public void close() throws IOException {
    for (long node : running.keySet()) {
      stop(node);
    }
  }

  private long idOf(RatisRegister register) {
    return running.keySet().stream()
        .filter(node -> register.equals(node(node)))
        .findAny()
        .orElseThrow();
  }

  private RaftTransport transport(long from) {
    return (to, request) -> {
      RatisRegister peer = running.get(to);
      if (peer == null || !running.containsKey(from) || cuts.contains(new Direction(from, to))) {
        if (isPreVote(to, request)) {
          preVotesLost.merge(new Direction(from, to), 1, Integer::sum);
        }
        return lost();
      }
      if (isHeldBack(to, request) || (losingVotes && isPreVote(to, request))) {
        return lost();
      }
      if (isSnapshot(to, request)) {
        snapshotsSent.incrementAndGet();
      }
      if (duplicating) {
        var unused = peer.handle(request);
      }
      return peer.handle(request)
          .exceptionallyCompose(e -> CompletableFuture.failedFuture(new IOException(e)))
          .thenCompose(
              reply ->
                  cuts.contains(new Direction(to, from))
                      ? lost()
                      : CompletableFuture.completedFuture(reply));
    };
  }

  private boolean isHeldBack(long to, byte[] request) {
    try {
      if (RaftEnvelope.check(settings(to), request) != RaftEnvelope.Kind.APPEND_ENTRIES) {
        return false;
      }
      AppendEntriesRequestProto append =
          AppendEntriesRequestProto.parseFrom(RaftEnvelope.body(request));
      if (to == neverToldThatItVotes && !append.getInitializing()) {
        return true;
      }
      if (to == failingOnceAVoter && !append.getInitializing()) {
        isolate(to);
        return true;
      }
      if (losingWordOfSoleVote
          && append.getEntriesList().stream()
              .map(entry -> entry.getConfigurationEntry())
              .anyMatch(
                  voters ->
                      RaftIds.nodes(voters).equals(Set.of(to)) && voters.getOldPeersCount() == 0)) {
        wordsOfSoleVoteLost.incrementAndGet();
        return true;
      }
      return append.getLeaderTerm() == termThatReachesOnlyNewcomers && !append.getInitializing();
    } catch (IOException e) {
      return false;
    }
  }

  private byte[] ask(long node, RaftEnvelope.Kind kind, byte[] body) {
    return node(node).handle(RaftEnvelope.wrap(settings(node), node, kind, body)).join();
  }

  private boolean isPreVote(long to, byte[] request) {
    try {
      return RaftEnvelope.check(settings(to), request) == RaftEnvelope.Kind.REQUEST_VOTE
          && RequestVoteRequestProto.parseFrom(RaftEnvelope.body(request)).getPreVote();
    } catch (IOException e) {
      return false;
    }
  }

  private boolean isSnapshot(long to, byte[] request) {
    return request[0]
        == RaftEnvelope.wrap(settings(to), to, RaftEnvelope.Kind.INSTALL_SNAPSHOT, new byte[0])[0];
  }

  private CompletableFuture<byte[]> lost() {
    CompletableFuture<byte[]> reply = new CompletableFuture<>();
    CompletableFuture.delayedExecutor(
            ELECTION_TIMEOUT.toMillis() / 3, TimeUnit.MILLISECONDS, Runnable::run)
        .execute(() -> reply.completeExceptionally(new IOException("lost")));
    return reply;
  }
}
