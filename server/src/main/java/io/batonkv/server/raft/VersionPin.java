package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;

/**
 * Both sides of {@link Register#pin}. A voter that has lost sight of its leader promises to take no
 * entry of that leader's term, or of an earlier one, for a while. Every commit needs one of the
 * majority that promised. A later leader's own entries are not held back, so an election goes ahead
 * as usual.
 *
 * <pre>
 *  request: | duration ns | version | voter ... |      reply: | the term of its last entry |
 * </pre>
 *
 * <p>Promises and appends pass through one thread, so that neither overtakes the other.
 */
final class VersionPin {
  private final Settings settings;
  private volatile long leaderHeardAtNs = System.nanoTime();
  private long heldTerm = Register.NONE;
  private long heldUntilNs = System.nanoTime();

  /** A leader waits for the hold to end, so no promise may renew it before this time. */
  private long yieldUntilNs = System.nanoTime();

  VersionPin(Settings settings) {
    this.settings = settings;
  }

  /** Completes as soon as a majority whose logs end in one term have promised. */
  CompletableFuture<?> ask(RaftTransport transport, long version, Set<Long> voters, long ns) {
    ByteBuffer body = ByteBuffer.allocate((2 + voters.size()) * Long.BYTES);
    body.putLong(ns).putLong(version);
    voters.forEach(body::putLong);
    CompletableFuture<Boolean> pinned = new CompletableFuture<>();
    Map<Long, Integer> promisesByTerm = new ConcurrentHashMap<>();
    CompletableFuture<?>[] answers =
        voters.stream()
            .map(
                node ->
                    transport
                        .call(
                            node,
                            RaftEnvelope.wrap(settings, node, RaftEnvelope.Kind.PIN, body.array()))
                        .thenAccept(
                            reply -> {
                              long term = ByteBuffer.wrap(reply).getLong();
                              if (promisesByTerm.merge(term, 1, Integer::sum) > voters.size() / 2) {
                                pinned.complete(true);
                              }
                            }))
            .toArray(CompletableFuture<?>[]::new);
    var unused =
        CompletableFuture.allOf(answers)
            .whenComplete(
                (none, failure) ->
                    pinned.completeExceptionally(new IOException("too few voters promised")));
    return pinned;
  }

  /** From any thread, as for {@link #missesLeader}. */
  void onLeaderHeard() {
    leaderHeardAtNs = System.nanoTime();
  }

  /** Otherwise a node that only the leader cannot reach could hold up every change for ever. */
  boolean missesLeader() {
    return System.nanoTime() - leaderHeardAtNs > settings.shortWait().toNanos() / 2;
  }

  byte[] promise(RatisServer server, ByteBuffer request) throws IOException {
    long ns = request.getLong();
    long version = request.getLong();
    Set<Long> voters =
        Stream.generate(request::getLong)
            .limit(request.remaining() / Long.BYTES)
            .collect(Collectors.toSet());
    long term = server.termIfNoLaterThan(version, voters);
    if (term == Register.NONE
        || ns > settings.longestPin().toNanos()
        || System.nanoTime() - yieldUntilNs < 0) {
      throw new IOException("version " + version + " cannot be pinned here for " + ns + " ns");
    }
    long nowNs = System.nanoTime();
    heldTerm = Math.max(heldTerm, term);
    heldUntilNs = nowNs + Math.max(ns, heldUntilNs - nowNs);
    return TermCheck.answer(term);
  }

  /**
   * It is the entries' own terms that count: a leader that is elected again would otherwise commit
   * what it had appended before.
   */
  void admit(AppendEntriesRequestProto append) throws IOException {
    onLeaderHeard();
    if (append.getEntriesList().stream().anyMatch(entry -> entry.getTerm() <= heldTerm)) {
      checkReleased();
    }
  }

  void checkReleased() throws IOException {
    if (System.nanoTime() - heldUntilNs < 0) {
      yieldUntilNs = heldUntilNs + settings.longestPin().toNanos();
      throw new IOException("the entries of term " + heldTerm + " are held back for a moment");
    }
  }
}
