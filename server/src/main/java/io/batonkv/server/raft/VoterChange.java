package io.batonkv.server.raft;

import java.io.IOException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Takes the voters to a target, one node at a time. A new Ratis leader that finds a joint
 * configuration drops its old half, committed or not, which is safe only if any majorities of the
 * two halves overlap.
 */
final class VoterChange {
  /** A new voter may take longer to start its server than the transport waits for an answer. */
  private static final int PRESENCE_CHECKS = 4;

  private final RatisServer server;
  private final TermCheck termCheck;
  private final long self;
  private final Set<Long> target;

  VoterChange(RatisServer server, TermCheck termCheck, long self, Set<Long> target) {
    this.server = server;
    this.termCheck = termCheck;
    this.self = self;
    this.target = new LinkedHashSet<>(target);
  }

  CompletableFuture<Void> run() {
    Quorum quorum = server.quorum();
    if (!quorum.former().isEmpty()) {
      return CompletableFuture.failedFuture(
          new IOException("the voters are being changed already; try again"));
    }
    return quorum.voters().equals(target)
        ? step(target, target)
        : stepIfPresent(quorum.voters(), PRESENCE_CHECKS);
  }

  /**
   * The voters after one step. The absent leave first, then newcomers enter, and the leader goes
   * last, so that a majority is present throughout.
   */
  static Set<Long> next(Set<Long> voters, Set<Long> target, Set<Long> present, long leader) {
    Set<Long> next = new HashSet<>(voters);
    Optional<Long> newcomer = target.stream().filter(node -> !voters.contains(node)).findFirst();
    boolean absentLeave =
        voters.stream().anyMatch(node -> !target.contains(node) && !present.contains(node));
    if (newcomer.isPresent() && !absentLeave) {
      next.add(newcomer.get());
    } else {
      voters.stream()
          .filter(node -> !target.contains(node))
          .min(
              Comparator.<Long, Boolean>comparing(present::contains)
                  .thenComparing(node -> node == leader))
          .ifPresent(next::remove);
    }
    return next;
  }

  private CompletableFuture<Void> stepIfPresent(Set<Long> voters, int attempts) {
    return termCheck
        .present(new Quorum(target, voters).all())
        .thenCompose(
            present -> {
              List<Long> absent = target.stream().filter(node -> !present.contains(node)).toList();
              if (voters.containsAll(absent) && Quorum.of(target).isMetBy(present)) {
                return step(voters, present);
              }
              if (attempts > 1) {
                return stepIfPresent(voters, attempts - 1);
              }
              return CompletableFuture.failedFuture(
                  new IOException(
                      "the voters stay as they are, because these nodes do not answer: "
                          + absent.stream().map(RaftIds::name).toList()));
            });
  }

  private CompletableFuture<Void> step(Set<Long> voters, Set<Long> present) {
    Set<Long> next = next(voters, target, present, self);
    assert Math.abs(next.size() - voters.size()) <= 1
            && (next.containsAll(voters) || voters.containsAll(next))
        : voters + " and " + next + " differ by more than one node";
    if (!next.contains(self)) {
      return leaveLastStepTo(next.stream().filter(present::contains).findFirst().orElseThrow());
    }
    return server
        .requests()
        .changeVoters(voters, next)
        .thenCompose(reply -> next.equals(target) ? server.whenCurrent() : step(next, present));
  }

  /**
   * A voter that stays must lead, or the others would wait out an election time-out. And if one of
   * two stopped with the change in its log alone, it would neither campaign nor vote for a shorter
   * log, and none could be elected again.
   */
  private CompletableFuture<Void> leaveLastStepTo(long successor) {
    return server
        .requests()
        .handOver(successor)
        .thenCompose(
            reply ->
                CompletableFuture.failedFuture(
                    new IOException(
                        "node " + RaftIds.name(successor) + " leads now; try again there")));
  }
}
