package io.batonkv.server.time;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.Member;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes' clocks in virtual time, with heartbeats that take none. */
final class ClockVoteTest {
  private static final long TEN_MINUTES_MS = 600_000;
  private static final long DAY_MS = DAYS.toMillis(1);
  private static final long BEAT_MS = 100;

  private long trueMs = 1_800_000_000_000L;
  private final Host a = new Host(1);
  private final Host b = new Host(2);
  private final Host c = new Host(3);
  private Set<Long> voters = Set.of(1L, 2L, 3L);

  @ParameterizedTest
  @ValueSource(longs = {TEN_MINUTES_MS, -TEN_MINUTES_MS})
  void oneWrongClockOfThreeMovesNothingWhoeverLeadsOrIsDown(long errorMs) {
    a.errorMs = errorMs;
    startMembers(a, b, c);
    for (List<Host> term : List.of(List.of(a, b, c), List.of(a, b), List.of(c, a), List.of(b, c))) {
      lead(MINUTES.toMillis(5), term.toArray(Host[]::new));
      term.forEach(host -> assertTime(0, host));
    }
    assertEquals(errorMs, a.clock.skewMs());
    assertEquals(0, b.clock.skewMs());
  }

  @ParameterizedTest
  @ValueSource(longs = {TEN_MINUTES_MS, -TEN_MINUTES_MS})
  void aDayWithoutPowerCountsThoughOnlyAWrongAndARightClockReturn(long errorMs) {
    a.errorMs = errorMs;
    startMembers(a, b, c);
    lead(1000, a, b, c);
    trueMs += DAY_MS;
    startMembers(a, b);
    lead(1000, a);
    assertFalse(a.clock.isSet());
    lead(errorMs < 0 ? 22_000 : 1000, a, b);
    assertTime(0, a);
  }

  @ParameterizedTest
  @ValueSource(longs = {TEN_MINUTES_MS, -TEN_MINUTES_MS})
  void aFounderWithAWrongClockIsOutvotedBeforeTheOthersVote(long errorMs) {
    a.errorMs = errorMs;
    a.start();
    a.clock.found(List.of(trueMs, trueMs));
    a.clock.awaitLeader();
    startMembers(b, c);
    voters = Set.of(a.id);
    lead(1000, a, b);
    assertTime(0, b);
    voters = Set.of(a.id, b.id, c.id);
    lead(1000, a, b, c);
    assertTime(0, c);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aClockThatWentSlowInAStopIsOutvotedIfTheThirdVoterComesSoon(boolean comes) {
    startMembers(a, b, c);
    lead(1000, a, b, c);
    trueMs += DAY_MS;
    b.errorMs = -TEN_MINUTES_MS;
    startMembers(a, b, c);
    lead(5000, a, b);
    assertFalse(a.clock.isSet());
    if (comes) {
      lead(1000, a, b, c);
      assertTime(0, b);
    } else {
      lead(21_000, a, b);
      assertTrue(a.clock.isSet());
    }
  }

  @Test
  void theOnlyClockThatWasRightIsNotBelievedAtOnceIfItIsAhead() {
    b.errorMs = -60_000;
    startMembers(a, b, c);
    lead(1000, a, b, c);
    a.errorMs = DAY_MS;
    startMembers(a, b, c);
    lead(5000, a, b);
    assertFalse(a.clock.isSet());
    lead(1000, a, b, c);
    assertTime(0, a);
  }

  @Test
  void aClockThatComesBackAt1970IsNotBelieved() {
    startMembers(a, b, c);
    lead(1000, a, b, c);
    trueMs += DAY_MS;
    a.errorMs = -trueMs;
    startMembers(a, b);
    lead(22_000, a, b);
    assertTime(0, a);
  }

  @Test
  void theTimeRunsOnWhenAllClocksAreSetBackAndKeepsItsLeadThroughAStop() {
    Stream.of(a, b, c).forEach(host -> host.errorMs = DAY_MS);
    startMembers(a, b, c);
    lead(1000, a, b, c);
    Stream.of(a, b, c).forEach(host -> host.errorMs = 0);
    lead(1000, a, b, c);
    assertTime(DAY_MS, b);
    trueMs += TEN_MINUTES_MS;
    c.clock = null;
    startMembers(b, c);
    lead(1000, c, b);
    assertTime(DAY_MS, c);
  }

  @Test
  void heartbeatsThatABusyLeaderReadsLateDoNotPassForClocksThatWereSetBack() {
    startMembers(a, b, c);
    lead(1000, a, b, c);
    ClockReport fromB = b.clock.report();
    ClockReport fromC = c.clock.report();
    trueMs += 3000;
    ClockVote vote = new ClockVote(a.clock);
    vote.hear(b.member(), fromB, nowNs());
    vote.hear(c.member(), fromC, nowNs());
    assertEquals(new ClusterTime(trueMs, 0), vote.count(c.member(), voters, nowNs()));
    assertEquals(0, a.clock.skewMs());
  }

  @Test
  void aSlowConfirmationDoesNotMakeTheFirstTimeLate() {
    startMembers(a, b, c);
    ClockVote vote = new ClockVote(a.clock);
    Stream.of(a, b, c).forEach(host -> vote.hear(host.member(), host.clock.report(), nowNs()));
    trueMs += 900;
    assertEquals(new ClusterTime(trueMs, 0), vote.count(a.member(), voters, nowNs()));
  }

  @Test
  void belowThreeMembersItIsTheVoters() {
    voters = Set.of(a.id);
    b.errorMs = TEN_MINUTES_MS;
    // What it made of its own clock, before it joined, is of no account either.
    b.start();
    b.clock.followOwnWallClock();
    startMembers(a, b);
    lead(1000, a, b);
    assertTime(0, b);
  }

  @Test
  void aClockThatHasGainedStandsStillAndASlowReplyMovesNothing() {
    startMembers(a);
    long startMs = trueMs;
    a.clock.follow(new ClusterTime(startMs, 0), 0);
    trueMs += 500;
    a.clock.follow(new ClusterTime(startMs + 100, 0), MILLISECONDS.toNanos(450));
    trueMs += 100;
    assertEquals(startMs + 600, a.clock.nowMs());
    a.clock.follow(new ClusterTime(startMs + 400, 0), 0);
    trueMs += 150;
    assertEquals(startMs + 600, a.clock.nowMs());
    trueMs += 150;
    assertEquals(startMs + 700, a.clock.nowMs());
  }

  @Test
  void aLoneNodeWhoseClockWasAheadKeepsEveryTimeToLive() {
    a.errorMs = DAY_MS;
    a.start();
    a.errorMs = 0;
    trueMs += 1000;
    a.clock.followOwnWallClock();
    assertTime(DAY_MS, a);
    trueMs += TEN_MINUTES_MS;
    a.start();
    assertTime(DAY_MS, a);
  }

  @Test
  void aLoneNodeThatOnceStartedAt1970LosesNoEntryWhenItsClockIsPutRight() {
    a.start();
    a.clock.followOwnWallClock();
    a.errorMs = -trueMs;
    a.start();
    a.clock.followOwnWallClock();
    assertEquals(trueMs, a.clock.nowMs());
    trueMs += 1000;
    a.errorMs = 0;
    a.start();
    assertTime(0, a);
  }

  private void assertTime(long leadMs, Host host) {
    assertEquals(new ClusterTime(trueMs + leadMs, leadMs), host.clock.read());
  }

  private static void startMembers(Host... hosts) {
    for (Host host : hosts) {
      host.start();
      host.clock.awaitLeader();
    }
  }

  /** One term of the first host's. */
  private void lead(long ms, Host... hosts) {
    ClockVote vote = new ClockVote(hosts[0].clock);
    for (long endMs = trueMs + ms; trueMs < endMs; trueMs += BEAT_MS) {
      for (Host host : hosts) {
        vote.hear(host.member(), host.clock.report(), nowNs());
        host.clock.follow(vote.count(host.member(), voters, nowNs()), 0);
      }
    }
  }

  private long nowNs() {
    return MILLISECONDS.toNanos(trueMs);
  }

  private final class Host {
    final long id;
    long errorMs;
    ClusterClock clock;

    Host(long id) {
      this.id = id;
    }

    Member member() {
      return new Member(
          id, "node:1", "", 1, SECONDS.toNanos(1), 1, 0, Member.State.UP, false, true, false);
    }

    void start() {
      SavedTime saved = clock == null ? SavedTime.NONE : clock.toSave();
      clock = new ClusterClock(ClockVoteTest.this::nowNs, () -> trueMs + errorMs, saved);
    }
  }
}
