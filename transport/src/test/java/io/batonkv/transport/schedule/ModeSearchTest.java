package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.EnumMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The search against made-up goodputs, with no links at all. */
class ModeSearchTest {
  private static final long SAMPLE_NS = MILLISECONDS.toNanos(2);
  private static final int WORKERS = 16;
  private static final int MARKS = 256;

  private final ModeSearch search = new ModeSearch(WORKERS, Scheduler.OPS_PER_MARK);

  /** Millions of operations a second. */
  private final Map<Mode, Double> mops = new EnumMap<>(Mode.class);

  private final Map<Mode, Long> latencyNs = new EnumMap<>(Mode.class);
  private long nowNs;
  private int links = 10_000;
  private boolean datagrams = true;
  private boolean eager = true;
  private boolean stale;
  private double requestShare;
  private int batch = 8;
  private long cpuNsPerCall = 100;

  @Test
  void datagramsWinWhenTheyGainAndTurnsAreNotTried() {
    load(19, 42, 36);
    assertEquals(0, shareOf(Mode.TURNS, 100));
    assertEquals(1, shareOf(Mode.DATAGRAMS, 100));
  }

  @Test
  void datagramsAreNotTriedOnAllLinksWhenTheWorkersCouldNotCarryThem() {
    load(19, 10, 36);
    cpuNsPerCall = 1600;
    assertEquals(0, shareOf(Mode.DATAGRAMS, 100));
    assertEquals(1, shareOf(Mode.TURNS, 100));
  }

  @Test
  void turnsAreNotTriedWhileRequestsFillTheWorkers() {
    load(19, 10, 36);
    cpuNsPerCall = 1600;
    requestShare = 0.25;
    assertEquals(1, shareOf(Mode.STANDING, 100));
  }

  @Test
  void turnsFollowDatagramsThatHoldOneCallEach() {
    load(1, 4, 7.5);
    batch = 1;
    shareOf(Mode.TURNS, 20);
    assertTrue(shareOf(Mode.TURNS, 10_000) > 0.99);
  }

  @Test
  void callersThatPauseNeverTakeTurns() {
    load(19, 18, 14);
    batch = 1;
    eager = false;
    assertEquals(0, shareOf(Mode.TURNS, 1000));
  }

  @Test
  void turnsServeWhereThereAreNoDatagrams() {
    load(19, 42, 36);
    datagrams = false;
    assertEquals(0, shareOf(Mode.DATAGRAMS, 20));
    assertEquals(1, shareOf(Mode.TURNS, 100));
  }

  @Test
  void staysOpenAlmostAlwaysWhenNothingGains() {
    load(37, 37, 36);
    assertTrue(shareOf(Mode.STANDING, 10_000) > 0.99);
  }

  @Test
  void triesNothingWhileTheNicCopes() {
    load(19, 42, 36);
    latencyNs.put(Mode.STANDING, 12_000L);
    assertEquals(1, shareOf(Mode.STANDING, 100));
  }

  @Test
  void datagramsWinAtTheSameGoodputIfTheyEndTheQueue() {
    load(19, 19, 19);
    latencyNs.put(Mode.DATAGRAMS, 10_000L);
    shareOf(Mode.DATAGRAMS, 10);
    assertEquals(1, shareOf(Mode.DATAGRAMS, 100));
  }

  @Test
  void aLosingTrialEndsBeforeItsFirstSample() {
    load(24, 12, 36);
    while (search.plan().mode() == Mode.STANDING) {
      shareOf(Mode.STANDING, 1);
    }
    long startNs = nowNs;
    while (search.plan().mode() == Mode.DATAGRAMS) {
      nowNs += 10_000;
      search.onProgress(nowNs, 120, new GoodputSample(startNs));
    }
    assertTrue(nowNs - startNs < SAMPLE_NS, "after " + (nowNs - startNs) + " ns");
  }

  @Test
  void aHopelessProbeEndsBeforeItsFirstSample() {
    load(19, 10, 36);
    cpuNsPerCall = 4000;
    shareOf(Mode.STANDING, 2);
    assertTrue(search.plan().probing());
    search.onProgress(nowNs, 0, sample(search.plan()));
    assertEquals(LinkPlan.OPEN, search.plan());
  }

  @Test
  void opensWhenDemandFallsToWhatTheOpenNicCarries() {
    load(19, 42, 36);
    shareOf(Mode.DATAGRAMS, 20);
    load(5, 5, 5);
    latencyNs.replaceAll((mode, ns) -> 3000L);
    shareOf(Mode.STANDING, 20);
    assertEquals(1, shareOf(Mode.STANDING, 100));
  }

  @Test
  void opensWhenMostLinksHaveGone() {
    load(19, 25, 25);
    shareOf(Mode.DATAGRAMS, 20);
    links = 500;
    load(37, 25, 36);
    assertTrue(shareOf(Mode.STANDING, 1000) > 0.95);
  }

  @Test
  void theBacklogFromBeforeATrialDoesNotLoseIt() {
    load(19, 19, 19);
    datagrams = false;
    shareOf(Mode.TURNS, 2);
    stale = true;
    assertEquals(1, shareOf(Mode.TURNS, 20));
    stale = false;
    mops.put(Mode.TURNS, 36.0);
    assertEquals(1, shareOf(Mode.TURNS, 100));
  }

  @Test
  void onePauseChangesNothing() {
    load(19, 33, 33);
    shareOf(Mode.DATAGRAMS, 20);
    mops.put(Mode.DATAGRAMS, 0.1);
    shareOf(Mode.DATAGRAMS, 1);
    mops.put(Mode.DATAGRAMS, 33.0);
    assertEquals(1, shareOf(Mode.DATAGRAMS, 100));
  }

  private void load(double standing, double byDatagram, double inTurns) {
    mops.putAll(Map.of(Mode.STANDING, standing, Mode.DATAGRAMS, byDatagram, Mode.TURNS, inTurns));
    mops.keySet().forEach(mode -> latencyNs.put(mode, 1_000_000L));
  }

  /** Runs so many samples, and returns the share after which the plan had this mode. */
  private double shareOf(Mode mode, int samples) {
    int count = 0;
    for (int i = 0; i < samples; i++) {
      GoodputSample sample = sample(search.plan());
      search.onSample(sample, datagrams);
      count += search.plan().mode() == mode ? 1 : 0;
    }
    return (double) count / samples;
  }

  private GoodputSample sample(LinkPlan plan) {
    GoodputSample sample = new GoodputSample(nowNs);
    nowNs += SAMPLE_NS;
    sample.endNs = nowNs;
    sample.links = links;
    sample.bestLatencyNs = 2000;
    sample.ops = (long) (mops.get(plan.mode()) * SAMPLE_NS / 1000);
    sample.datagramOps =
        plan.mode() == Mode.DATAGRAMS ? sample.ops : plan.probing() ? sample.ops / 17 : 0;
    sample.datagrams = sample.datagramOps / batch;
    sample.datagramNs = sample.datagramOps * cpuNsPerCall;
    sample.requests = (long) (requestShare * (double) (sample.ops - sample.datagramOps));
    sample.marks = MARKS;
    sample.lightMarks = MARKS;
    sample.eagerMarks = eager ? MARKS : 0;
    sample.staleMarks = stale ? MARKS : 0;
    for (int i = 0; i < MARKS; i++) {
      sample.addLatency(latencyNs.get(plan.mode()), 0, 1, sample.bestLatencyNs);
    }
    return sample;
  }
}
