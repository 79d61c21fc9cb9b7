package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Grants one worker's share of the turns. Links that <i>knock</i>, which is to ask for a turn, get
 * them in order, and each turn is handed on as it ends, so the NIC never drains between groups. No
 * sender is trusted to end its turn: one that is not given back expires.
 */
final class TurnQueue {
  /** A turn may last this many times as long as it should. */
  private static final int TURN_SLACK = 4;

  private static final long MIN_TURN_NS = MILLISECONDS.toNanos(1);
  private static final long MAX_TURN_NS = SECONDS.toNanos(2);

  /** For as long as there is no goodput to judge by. */
  private static final long FIRST_TURN_NS = MILLISECONDS.toNanos(100);

  private final Scheduler scheduler;
  private final int worker;
  private final Loop loop;
  private final long maxWaitNs;
  private final TurnSizer sizer;

  /** May also hold slots that no longer want a turn, which are dropped as they reach the head. */
  private final Queue<WindowSlot> queue = new ArrayDeque<>();

  private final AtomicInteger waiting = new AtomicInteger();
  private int active;

  TurnQueue(Scheduler scheduler, int worker, Loop loop) {
    this.scheduler = scheduler;
    this.worker = worker;
    this.loop = loop;
    maxWaitNs = scheduler.settings().maxWait().toNanos();
    sizer = new TurnSizer(maxWaitNs, scheduler.settings().turnOps());
  }

  int active() {
    return active;
  }

  /** Any thread may ask. */
  int waiting() {
    return waiting.get();
  }

  /** How many turns this worker may have under way. */
  int share() {
    int workers = scheduler.workers();
    return Math.max(1, (scheduler.turnsAtOnce() + workers - 1 - worker) / workers);
  }

  /** Takes a link's knock, and the turn that it gives back. Returns that turn's operations. */
  int onReport(WindowSlot slot, SenderReport report, long nowNs) {
    int ops = 0;
    if (slot.holdsTurn && report.finishedTurn == slot.turn) {
      // A follow-up READ may overrun the turn; a false count must not steer others' turns.
      ops = Math.max(0, Math.min(report.turnOps, 4 * slot.turnOps));
      endTurn(slot, ops);
    }
    // A knock that crossed its own grant is already answered.
    boolean knocks = report.backlog > 0 && !slot.holdsTurn;
    if (knocks && !slot.wantsTurn) {
      slot.knockedAtNs = nowNs;
    }
    setWantsTurn(slot, knocks);
    grantTurns(nowNs);
    return ops;
  }

  /** Forgets a link's knock and its turn. */
  void remove(WindowSlot slot) {
    setWantsTurn(slot, false);
    onExpired(slot);
  }

  void onExpired(WindowSlot slot) {
    if (slot.holdsTurn) {
      endTurn(slot, 0);
      grantTurns(loop.nowNs());
    }
  }

  /** Fills in the part of a grant that is about turns, on a worker with so many links in use. */
  void describe(WindowSlot slot, int linksInUse, Grant grant) {
    double passesPerNs =
        scheduler.settings().passPercent() / 100.0 * scheduler.goodput() / scheduler.workers();
    int lightLinks = Math.max(1, linksInUse - active - waiting());
    grant.window = scheduler.turnsAtOnce();
    grant.turn = slot.turn;
    grant.turnOps = slot.turnOps;
    grant.turnNs = slot.turnNs;
    grant.maxWaitNs = maxWaitNs;
    grant.passIntervalNs = (long) Math.min((double) maxWaitNs, lightLinks / passesPerNs);
  }

  private void setWantsTurn(WindowSlot slot, boolean wants) {
    if (wants != slot.wantsTurn) {
      slot.wantsTurn = wants;
      waiting.setOpaque(waiting.getPlain() + (wants ? 1 : -1));
    }
    if (wants && !slot.inQueue) {
      slot.inQueue = true;
      queue.add(slot);
    }
  }

  private void grantTurns(long nowNs) {
    int share = share();
    while (!queue.isEmpty() && (active < share || !queue.element().wantsTurn)) {
      WindowSlot slot = queue.remove();
      slot.inQueue = false;
      if (slot.wantsTurn) {
        beginTurn(slot, share, nowNs);
      }
    }
  }

  private void beginTurn(WindowSlot slot, int share, long nowNs) {
    double goodput = scheduler.goodput() / scheduler.workers();
    slot.turnOps = sizer.take(slot.wantedOps, waiting(), goodput);
    long allowedNs =
        goodput == 0
            ? FIRST_TURN_NS
            : (long) ((double) TURN_SLACK * share * slot.turnOps / goodput);
    slot.turnNs = Math.max(MIN_TURN_NS, Math.min(allowedNs, Math.min(maxWaitNs, MAX_TURN_NS)));
    slot.turn++;
    slot.holdsTurn = true;
    slot.waitedNs = nowNs - slot.knockedAtNs;
    setWantsTurn(slot, false);
    active++;
    scheduler.onTurnBegan(slot.waitedNs);
    // The sender's time runs from when the grant reaches it, and its return has to travel too.
    loop.schedule(slot.expiry, nowNs + 2 * slot.turnNs);
    slot.announce();
  }

  private void endTurn(WindowSlot slot, int ops) {
    assert active > 0 : "more turns ended than began";
    slot.holdsTurn = false;
    active--;
    loop.cancel(slot.expiry);
    slot.wantedOps = sizer.settle(slot.turnOps, ops);
  }
}
