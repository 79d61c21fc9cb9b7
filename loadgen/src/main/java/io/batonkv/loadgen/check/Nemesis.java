package io.batonkv.loadgen.check;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.SplittableRandom;

/** Decides, from the seed, which fault comes next, to whom, for how long, and with what other. */
final class Nemesis {
  /** A shard whose only whole copy is the victim's never fails over. */
  private static final int MAX_FAILOVER_LEASES = 30;

  /** A node takes its disk for hung only after several leases, since a busy one is slow too. */
  private static final int HUNG_DISK_LEASES = 12;

  /** Whether every key is to be written while a long fault lasts. */
  private enum Service {
    REQUIRED,
    AWAITED,
    UNLIKELY
  }

  private final CheckSettings settings;
  private final CheckCluster cluster;
  private final FaultInjector injector;
  private final CheckLoad load;
  private final LedgerLoad ledgers;
  private final CheckLog checkLog;
  private final SplittableRandom random;
  private boolean settled;

  // What it has done, for the summary.
  final Map<Fault, Integer> counts = new EnumMap<>(Fault.class);
  int overlaps;
  int primariesPaused;
  long readsOfPaused;

  Nemesis(
      CheckSettings settings,
      CheckCluster cluster,
      FaultInjector injector,
      CheckLoad load,
      LedgerLoad ledgers,
      CheckLog checkLog,
      SplittableRandom random) {
    this.settings = settings;
    this.cluster = cluster;
    this.injector = injector;
    this.load = load;
    this.ledgers = ledgers;
    this.checkLog = checkLog;
    this.random = random;
  }

  /** Leaves the cluster healthy. */
  void run() throws CheckFailure, IOException, InterruptedException {
    settle();
    long endNs = checkLog.nowNs() + settings.duration().toNanos();
    for (Fault fault : settings.required()) {
      episode(fault);
    }
    // Dealt from a deck, so that a short run has as many kinds as fit.
    Queue<Fault> deck = new ArrayDeque<>();
    while (checkLog.nowNs() < endNs) {
      if (deck.isEmpty()) {
        List<Fault> shuffled = new ArrayList<>(settings.faults());
        Collections.shuffle(shuffled, new Random(random.nextLong()));
        deck.addAll(shuffled);
      }
      episode(deck.remove());
    }
    settle();
    if (primariesPaused > 0 && readsOfPaused == 0) {
      throw new CheckFailure(
          "No GET was shown to have READ a paused primary: try a longer --lease.");
    }
  }

  private void episode(Fault fault) throws CheckFailure, IOException, InterruptedException {
    if (fault == Fault.JOIN && cluster.members().size() == CheckCluster.MAX_MEMBERS) {
      episode(Fault.REMOVE);
    } else if (fault == Fault.REMOVE && cluster.members().size() == CheckCluster.MIN_MEMBERS) {
      episode(Fault.JOIN);
    }
    boolean countsReads = fault == Fault.PAUSE && settings.isOneSided();
    boolean isFirstOfKind = !counts.containsKey(fault);
    // Only a healthy cluster can afford to lose a copy, or is bound to serve through a fault.
    if (fault.part == Fault.Part.COPIES || countsReads || isFirstOfKind || random.nextBoolean()) {
      settle();
    }
    PausedPrimary paused =
        countsReads ? new PausedPrimary(cluster, load, checkLog, readsOfPaused == 0) : null;
    NodeProcess victim = paused != null ? paused.node() : victimOf(fault, isFirstOfKind);
    boolean mustServe = settled && fault.sparesEveryShard(cluster.members().size());
    FaultEnd faultEnd = inject(fault, victim);
    if (paused != null) {
      primariesPaused++;
      readsOfPaused += paused.countReads(settings);
    }
    hold(fault, mustServe ? Service.REQUIRED : Service.AWAITED);
    if (!fault.strikesEveryNode() && random.nextInt(4) == 0) {
      overlap(fault, victim, faultEnd);
    } else {
      faultEnd.run();
    }
    cluster.awaitReady();
    checkLog.sleep(settings.leases(random.nextDouble(2)));
  }

  /**
   * Wipes favour the first node, since its command is the one that can found a second cluster. A
   * node that only half works does most harm as the leader, so that is where those faults begin.
   */
  private NodeProcess victimOf(Fault fault, boolean isFirstOfKind)
      throws CheckFailure, IOException, InterruptedException {
    List<NodeProcess> members = cluster.members();
    return switch (fault) {
      case JOIN -> any(cluster.spares());
      case REMOVE -> any(cluster.removable());
      case WIPE ->
          (isFirstOfKind || random.nextBoolean()) && members.contains(cluster.first())
              ? cluster.first()
              : any(members);
      case DEAF, PARTIAL, HUNG_DISK, WRONG_CLOCK ->
          isFirstOfKind ? cluster.awaitLeader() : any(members);
      default -> any(members);
    };
  }

  /**
   * Adds a second fault. If ending the first waits for the cluster, the second must end before it.
   */
  private void overlap(Fault firstFault, NodeProcess firstVictim, FaultEnd first)
      throws CheckFailure, IOException, InterruptedException {
    // Two wrong clocks could outvote the rest.
    List<Fault> transients =
        settings.faults().stream()
            .filter(Fault::isTransient)
            .filter(fault -> fault != Fault.WRONG_CLOCK || fault != firstFault)
            .toList();
    if (transients.isEmpty()) {
      first.run();
      return;
    }
    overlaps++;
    Fault fault = any(transients);
    FaultEnd second =
        inject(fault, any(cluster.members().stream().filter(n -> !n.equals(firstVictim)).toList()));
    hold(fault, Service.UNLIKELY);
    boolean inOrder = firstFault != Fault.REMOVE && random.nextBoolean();
    (inOrder ? first : second).run();
    checkLog.sleep(settings.leases(random.nextDouble(3)));
    (inOrder ? second : first).run();
  }

  private FaultEnd inject(Fault fault, NodeProcess victim)
      throws CheckFailure, IOException, InterruptedException {
    counts.merge(fault, 1, Integer::sum);
    boolean healthy = settled;
    settled = false;
    return injector.inject(fault, victim, healthy);
  }

  /**
   * A node's lease is twice a client's. A transient fault mostly lasts until the others have long
   * taken over, and else ends while they are at it. The first of its kind is always long.
   */
  private void hold(Fault fault, Service service)
      throws CheckFailure, IOException, InterruptedException {
    boolean isLong = random.nextInt(4) > 0 || counts.getOrDefault(fault, 0) == 1;
    if (!fault.isTransient()) {
      checkLog.sleep(settings.leases(random.nextDouble(1)));
    } else if (!isLong) {
      checkLog.sleep(settings.leases(random.nextDouble(1, 4)));
    } else {
      long beganNs = checkLog.nowNs();
      checkLog.sleep(settings.leases(fault == Fault.HUNG_DISK ? HUNG_DISK_LEASES : 3));
      if (service == Service.REQUIRED) {
        requireService(fault);
      } else if (service == Service.AWAITED) {
        awaitFailover(beganNs);
      }
      checkLog.sleep(settings.leases(random.nextDouble(2, 5)));
    }
  }

  private void requireService(Fault fault) throws CheckFailure, IOException, InterruptedException {
    long sinceNs = checkLog.nowNs();
    checkLog.await(
        () -> load.writesEveryKeySince(sinceNs),
        () -> "some key still cannot be written, with no fault but this one: " + fault + ".");
    checkLog.note("every key is written in spite of that");
  }

  /** A stale answer needs a newer write, and on a busy machine no fixed time is sure of one. */
  private void awaitFailover(long faultNs) throws CheckFailure, InterruptedException {
    long endNs = faultNs + settings.leases(MAX_FAILOVER_LEASES).toNanos();
    while (!load.writesEveryKeySince(faultNs) && checkLog.nowNs() < endNs) {
      checkLog.sleep(settings.leases(0.1));
    }
  }

  private void settle() throws CheckFailure, IOException, InterruptedException {
    if (!settled) {
      cluster.awaitHealthy();
      load.awaitAnswers("a healthy cluster");
      ledgers.awaitClosing();
      checkLog.note("healthy, with " + cluster.members());
      settled = true;
    }
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
