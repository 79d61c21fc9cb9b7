package io.batonkv.server.raft;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VoterChangeTest extends GroupFixture {
  @Test
  void growsToFiveOnDaemonThreadsAndShrinksToOneWithoutTheLeader() throws IOException {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    group.foundThree();
    group.advance(1, 2);
    group.open(4, 5);
    group.setVoters(1, 2, 3, 4, 5);
    Group.await("all know the voters", () -> group.node(5).voters().size() == 5);
    group.advance(2, 3);
    assertEquals(
        List.of(),
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> !thread.isDaemon() && !before.contains(thread))
            .toList());
    long last = group.leader() % 5 + 1;
    group.setVoters(last);
    assertEquals(last, group.leader());
    group.assertHolds(3);
  }

  @Test
  void aNewcomerVotesThoughTheLeaderLostItsTermBeforeItCouldSaySo() throws IOException {
    RatisRegister founder = group.found(1, 1);
    group.open(2);
    long term = founder.leadingTerm();
    group.termThatReachesOnlyNewcomers = term;
    failureOf(founder.setVoters(Set.of(1L, 2L)));
    Group.await(
        "a later term has a leader",
        () -> Math.max(founder.leadingTerm(), group.node(2).leadingTerm()) > term);
    group.setVoters(1, 2);
    group.advance(1, 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNewcomerThatWasNeverToldSoVotesForAnotherThanItsLeader(boolean restarted)
      throws IOException {
    group.foundThree();
    group.open(4);
    group.neverToldThatItVotes = 4;
    group.setVoters(1, 2, 3, 4);

    // Of four voters, the three that are left must all agree.
    group.stop(group.leader());
    if (restarted) {
      group.stop(4);
      group.open(4);
    }

    group.neverToldThatItVotes = Register.NONE;
    group.advance(1, 2);
  }

  @Test
  void aLeaderThatStopsWhileLeavingOneVoterLetsAnotherBeElectedOnItsReturn() throws IOException {
    group.found(1, 1);
    group.open(2);
    group.setVoters(1, 2);
    group.makeLeader(1);
    group.losingWordOfSoleVote = true;
    CompletableFuture<?> change = group.node(1).setVoters(Set.of(2L));
    Group.await(
        "it can go no further", () -> change.isDone() || group.wordsOfSoleVoteLost.get() > 0);
    group.stop(1);
    group.losingWordOfSoleVote = false;
    group.open(1);
    group.setVoters(2);
    group.advance(1, 2);
  }

  @ParameterizedTest
  @CsvSource({"2, 3", "3, 2"})
  void theLastNewcomerMayFailOnTheWayFromOneVoterToThree(long first, long last) throws IOException {
    RatisRegister founder = group.found(1, 1);
    group.open(2, 3);
    group.failingOnceAVoter = last;
    var unused = founder.setVoters(new LinkedHashSet<>(List.of(1L, first, last)));
    Group.await("the first newcomer votes", () -> founder.voters().contains(first));
    group.advance(1, 2);
  }

  @Test
  void aDeadVoterIsReplaced() throws IOException {
    group.foundThree();
    group.stop(3);
    group.open(4);
    group.setVoters(1, 2, 4);
    group.stop(1);
    group.advance(1, 2);
  }

  @Test
  void aChangeThatNeedsADeadNodeIsRefusedAndOneThatDoesNotGoesThrough() throws IOException {
    group.foundThree();
    group.stop(3);
    RatisRegister leader = group.node(group.leader());
    failureOf(leader.setVoters(Set.of(1L, 3L)));
    failureOf(leader.setVoters(Set.of(1L, 2L, 9L)));
    failureOf(leader.setVoters(Set.of()));
    assertEquals(Set.of(1L, 2L, 3L), leader.voters());
    group.setVoters(1);
    group.advance(1, 2);
  }

  @Test
  void removedVotersComeBackWhetherOrNotTheyRestartedOrKnew() throws IOException {
    group.foundThree();
    group.stop(3);
    group.setVoters(2);
    group.advance(1, 2);
    Group.await("node 1 has left", () -> !group.node(1).voters().contains(1L));
    group.open(3);
    Group.await("node 3 has been told", () -> !group.node(3).voters().contains(3L));
    group.setVoters(1, 2, 3);
    group.setVoters(2);
    group.stop(1);
    group.open(1);
    group.setVoters(1, 2, 3);
    group.advance(2, 3);
    Group.await(
        "both know",
        () -> group.node(1).voters().size() == 3 && group.node(3).voters().size() == 3);
    group.stop(2);
    group.assertHolds(3);
  }

  @Test
  void theAbsentLeaveFirstThenNewcomersEnterAndTheLeaderGoesLast() {
    Set<Long> present = Set.of(1L, 2L, 4L);
    Set<Long> voters = Set.of(1L, 2L, 3L);
    for (Set<Long> expected :
        List.of(Set.of(1L, 2L), Set.of(1L, 2L, 4L), Set.of(1L, 4L), Set.of(4L))) {
      voters = VoterChange.next(voters, Set.of(4L), present, 1);
      assertEquals(expected, voters);
    }
  }

  @Test
  void duringAChangeAQuorumNeedsBothMajorities() {
    Quorum quorum = new Quorum(Set.of(1L, 2L, 3L), Set.of(1L, 2L));
    assertFalse(quorum.isMetBy(Set.of(1L, 3L)));
    assertTrue(quorum.isMetBy(Set.of(1L, 2L)));
  }
}
