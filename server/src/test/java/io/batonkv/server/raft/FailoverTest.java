package io.batonkv.server.raft;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class FailoverTest extends GroupFixture {
  @Test
  void theValueOutlivesTheLeaderAndARestartOfAll() throws IOException {
    group.foundThree();
    group.advance(1, 3);
    long leader = group.leader();
    group.stop(leader);
    group.advance(3, 5);
    group.open(leader);
    Group.await("node 1 knows the voters", () -> group.node(1).voters().size() == 3);
    group.stop(1, 2, 3);
    assertEquals(Register.NONE, group.found(1, 50).leadingTerm());
    assertEquals(Set.of(1L, 2L, 3L), group.node(1).voters());
    group.open(2, 3);
    group.assertHolds(5);
  }

  /** Each start races Ratis's timer, which reads its first timeout on a thread of its own. */
  @Test
  void aSoleVoterLeadsAfterEveryStartWithoutWaitingForATimeout() throws IOException {
    group.disableElectionTimers();
    group.found(1, 1);
    for (int start = 0; start < 20; start++) {
      group.assertHolds(1);
      group.stop(1);
      group.open(1);
    }
    group.assertHolds(1);
  }

  @Test
  void aLeaderThatIsCutOffConfirmsNothingAndChangesNothing() throws IOException {
    group.foundThree();
    long id = group.leader();
    RatisRegister old = group.node(id);
    long term = old.leadingTerm();
    group.isolate(id);
    CompletableFuture<Value> confirmed = old.confirm(term);
    CompletableFuture<Value> replaced = old.replace(term, 1, Group.value(50));
    failureOf(confirmed);
    failureOf(replaced);
    group.advance(1, 2);
    group.heal();
    group.makeLeader(id);
    failureOf(old.confirm(term));
    failureOf(old.replace(term, 2, Group.value(51)));
    group.assertHolds(2);
  }

  /** Ratis's own ReadIndex fails this: see {@link TermCheck}. */
  @Test
  void aDeposedLeaderThatStillBelievesItLeadsConfirmsNothing() throws IOException {
    group.disableElectionTimers();
    group.foundThree();
    // Node 3 misses a change, so node 2 is sure to have the longer log and to be elected.
    group.cut(1, 3);
    group.advance(1, 2);
    group.assertHolds(2);
    RatisRegister old = group.node(1);
    long term = old.leadingTerm();

    group.isolate(1);
    group.node(2).campaign();
    Group.await("node 2 leads", () -> group.node(2).leadingTerm() > term);
    group.advance(2, 3);

    assertEquals(term, old.leadingTerm());
    failureOf(old.confirm(term));
    group.heal();
    failureOf(old.confirm(term));
  }

  @Test
  void aPinHoldsBackWhatASilentLeaderHasAppendedEvenIfItLeadsAgain() throws IOException {
    group.foundThree();
    group.advance(1, 2);
    long old = pinWithoutLeader(2);
    RatisRegister other = group.node(old % 3 + 1);
    failureOf(other.pin(1, Set.of(1L, 2L, 3L), 1));
    failureOf(other.pin(2, Set.of(old % 3 + 1), 1));
    failureOf(other.pin(2, Set.of(1L, 2L, 3L), Long.MAX_VALUE));

    // A leader's own entries go through, whichever term it has; older ones wait.
    long term = group.termOf(old % 3 + 1);
    assertTrue(
        failureOf(group.append(old % 3 + 1, term + 1, 1)).getMessage().contains("held back"));
    // Or pins that keep coming would keep that leader waiting for ever.
    failureOf(other.pin(2, Set.of(1L, 2L, 3L), 1));
    group.losingVotes = false;
    group.advance(2, 3);
    failureOf(other.pin(2, Set.of(1L, 2L, 3L), 1));
  }

  @Test
  void aLeaderThatHearsNothingIsReplaced() throws IOException {
    group.foundThree();
    long old = group.leader();
    LongStream.of(1, 2, 3).forEach(other -> group.cut(other, old));
    failureOf(group.node(old).confirm(group.node(old).leadingTerm()));
    assertNotEquals(old, group.leader());
    group.advance(1, 2);
  }

  @Test
  void aVoterThatIsCutOffDoesNotRaiseItsTerm() throws IOException {
    group.foundThree();
    long leader = group.leader();
    long follower = leader % 3 + 1;
    group.isolate(follower);
    // An election that began before the cut may raise the term, but is over by the second attempt.
    Group.await("it campaigns", () -> group.preVotesLost(follower, leader) >= 2);
    long term = group.termOf(follower);
    int attempts = group.preVotesLost(follower, leader);

    Group.await("it campaigns again", () -> group.preVotesLost(follower, leader) >= attempts + 2);
    assertEquals(term, group.termOf(follower));
  }

  @Test
  void aVoterFarBehindAndANewOneAreSentASnapshotThoughMessagesComeTwice() throws IOException {
    // On a slow machine, each of so many changes could cost an election.
    group.disableElectionTimers();
    group.foundThree();
    // Not sooner: with no timers, Ratis never gives up a change of voters that a repeat has upset.
    group.duplicating = true;
    group.stop(3);
    group.advance(1, 80);
    Group.await("both have purged their logs", () -> hasPurged(1) && hasPurged(2));
    group.stop(1, 2);
    group.enableElectionTimers();

    group.open(1, 2, 3, 4);
    group.makeLeader(3);
    group.assertHolds(80);
    assertNotEquals(0, group.snapshotsSent.getAndSet(0));
    group.setVoters(4);
    assertNotEquals(0, group.snapshotsSent.get());
    group.stop(1, 2, 3, 4);
    group.open(4);
    group.assertHolds(80);
    // Node 3 has more than the snapshot that it is offered.
    group.open(3);
    group.setVoters(3, 4);
    group.advance(80, 81);
  }

  @Test
  void aSurvivorFoundsANewGenerationThatTheOthersEnter() throws IOException {
    group.foundThree();
    group.stop(1, 2, 3);
    group.generation = 2;
    group.found(2, 10);
    group.open(3);
    assertEquals(Set.of(), group.node(3).voters());
    assertEquals(1, filesOf(3).size());
    group.setVoters(2, 3);
    group.makeLeader(3);
    group.assertHolds(10);
    group.stop(3);
    group.generation = 1;
    assertTrue(
        assertThrows(IOException.class, () -> group.open(3)).getMessage().contains("generation 2"));
  }

  /** Cuts the leader off, and has the others pin the version for most of a minute. */
  private long pinWithoutLeader(long version) {
    while (true) {
      long leader = group.leader();
      group.losingVotes = true;
      group.isolate(leader);
      RatisRegister other = group.node(leader % 3 + 1);
      Group.await("the others miss it", () -> other.leader() == Register.NONE);
      if (other
          .pin(version, Set.of(1L, 2L, 3L), SECONDS.toNanos(50))
          .handle((any, e) -> e == null)
          .join()) {
        return leader;
      }
      // They had yet to hear that the last change was committed.
      group.losingVotes = false;
      group.heal();
    }
  }

  private boolean hasPurged(long node) {
    try {
      return filesOf(node).stream()
          .noneMatch(file -> file.getFileName().toString().startsWith("log_0-"));
    } catch (IOException | UncheckedIOException changedMeanwhile) {
      return false;
    }
  }
}
