package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One worker's share of a NIC's window. Links that <i>knock</i>, which is to ask for a turn, get
 * turns in order, and each turn is handed on as it ends, so the NIC never drains between groups. No
 * sender is trusted to end its turn: one that is not given back expires.
 */
public final class Window {
  /** A turn may last this many times as long as it should. */
  private static final int TURN_SLACK = 4;

  private static final long MIN_TURN_NS = MILLISECONDS.toNanos(1);
  private static final long MAX_TURN_NS = SECONDS.toNanos(2);

  /** For as long as there is no goodput to judge by. */
  private static final long FIRST_TURN_NS = MILLISECONDS.toNanos(100);

  private static final long TOUCH_INTERVAL_NS = SECONDS.toNanos(1);

  private final Scheduler scheduler;
  private final int index;
  private final Loop loop;
  private final Executor executor;
  private final long maxWaitNs;
  private final TurnSizer sizer;
  private final Set<WindowSlot> linkSlots = new LinkedHashSet<>();

  /** May also hold slots that no longer want a turn, which are dropped as they reach the head. */
  private final Queue<WindowSlot> queue = new ArrayDeque<>();

  private final TurnGrant grant = new TurnGrant();
  private final SenderReport report = new SenderReport();
  private final Timer touchTimer = new Timer(this::endTouchInterval);
  private final AtomicInteger waiting = new AtomicInteger();
  private boolean listening;
  private int size;
  private int round;
  private int active;
  private int touchInterval;
  private int touchedSoFar;
  private volatile int touched;

  Window(Scheduler scheduler, int index, Loop loop, Executor executor) {
    this.scheduler = scheduler;
    this.index = index;
    this.loop = loop;
    this.executor = executor;
    maxWaitNs = scheduler.settings().maxWait().toNanos();
    sizer = new TurnSizer(maxWaitNs, scheduler.settings().turnOps());
    size = scheduler.window();
    listening = scheduler.isListening();
  }

  /** Takes a new link in. */
  public WindowSlot add(Channel channel) {
    WindowSlot slot = new WindowSlot(this, channel);
    linkSlots.add(slot);
    scheduler.onLinks(1);
    if (listening) {
      slot.announce();
    }
    return slot;
  }

  int active() {
    return active;
  }

  int waiting() {
    return waiting.get();
  }

  int touched() {
    return touched;
  }

  /** Any thread. */
  void onChange() {
    executor.execute(this::follow);
  }

  void leave(WindowSlot slot) {
    if (linkSlots.remove(slot)) {
      scheduler.onLinks(-1);
      setWantsTurn(slot, false);
      onExpired(slot);
    }
  }

  void onExpired(WindowSlot slot) {
    long nowNs = loop.nowNs();
    endTurn(slot, 0, nowNs);
    grantTurns(nowNs);
  }

  void onReport(WindowSlot slot, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    report.read(buffer, offset, length);
    long nowNs = loop.nowNs();
    touch(slot);
    if (report.finishedTurn == slot.turn) {
      // A follow-up READ may overrun the turn; a false count must not steer everyone's window.
      endTurn(slot, Math.max(0, Math.min(report.turnOps, 4 * slot.turnOps)), nowNs);
    }
    // A knock that crossed its own grant is already answered.
    boolean knocks = report.backlog > 0 && size != Scheduler.OPEN && !slot.holdsTurn;
    if (knocks && !slot.wantsTurn) {
      slot.sinceNs = nowNs;
    }
    setWantsTurn(slot, knocks);
    int newMarks = Math.max(0, Math.min(report.marks - slot.marks, 64));
    slot.marks = report.marks;
    scheduler.onReport(nowNs, report, newMarks);
    if (newMarks > 0 && size != Scheduler.OPEN) {
      // A link that lives on passes gets no grant to bring it the present budget.
      slot.announce();
    }
    grantTurns(nowNs);
  }

  TurnGrant grantFor(WindowSlot slot) {
    double passesPerNs =
        scheduler.settings().passPercent() / 100.0 * scheduler.goodput() / scheduler.workers();
    // Idle links get no share. One that only READs is still heard from, as it renews its lease.
    int lightLinks = Math.max(1, Math.max(touched, touchedSoFar) - active - waiting());
    grant.round = round;
    grant.window = size;
    grant.turn = slot.turn;
    grant.turnOps = slot.turnOps;
    grant.turnNs = slot.turnNs;
    grant.maxWaitNs = maxWaitNs;
    grant.passIntervalNs = (long) Math.min((double) maxWaitNs, lightLinks / passesPerNs);
    return grant;
  }

  void touch(WindowSlot slot) {
    if (slot.touchedIn != touchInterval) {
      slot.touchedIn = touchInterval;
      touchedSoFar++;
      if (!touchTimer.isScheduled()) {
        loop.schedule(touchTimer, loop.nowNs() + TOUCH_INTERVAL_NS);
      }
    }
  }

  private void endTouchInterval() {
    touched = touchedSoFar;
    touchInterval++;
    if (touchedSoFar > 0) {
      touchedSoFar = 0;
      loop.schedule(touchTimer, loop.nowNs() + TOUCH_INTERVAL_NS);
    }
  }

  private void follow() {
    long nowNs = loop.nowNs();
    boolean wasOpen = size == Scheduler.OPEN;
    size = scheduler.window();
    if (!listening || wasOpen != (size == Scheduler.OPEN)) {
      listening = true;
      round++;
      for (WindowSlot slot : linkSlots) {
        setWantsTurn(slot, false);
        endTurn(slot, 0, nowNs);
        slot.announce();
      }
    }
    grantTurns(nowNs);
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
    int workers = scheduler.workers();
    int turns = Math.max(1, (size + workers - 1 - index) / workers);
    while (!queue.isEmpty() && (active < turns || !queue.element().wantsTurn)) {
      WindowSlot slot = queue.remove();
      slot.inQueue = false;
      if (slot.wantsTurn) {
        beginTurn(slot, turns, nowNs);
      }
    }
  }

  private void beginTurn(WindowSlot slot, int turns, long nowNs) {
    double goodput = scheduler.goodput() / scheduler.workers();
    slot.turnOps = sizer.take(slot.wantedOps, waiting(), goodput);
    long allowedNs =
        goodput == 0
            ? FIRST_TURN_NS
            : (long) ((double) TURN_SLACK * turns * slot.turnOps / goodput);
    slot.turnNs = Math.max(MIN_TURN_NS, Math.min(allowedNs, Math.min(maxWaitNs, MAX_TURN_NS)));
    slot.turn++;
    slot.holdsTurn = true;
    setWantsTurn(slot, false);
    active++;
    scheduler.onTurnBegan(nowNs, nowNs - slot.sinceNs);
    slot.sinceNs = nowNs;
    // The sender's time runs from when the grant reaches it, and its return has to travel too.
    loop.schedule(slot.expiry, nowNs + 2 * slot.turnNs);
    slot.announce();
  }

  private void endTurn(WindowSlot slot, int ops, long nowNs) {
    if (slot.holdsTurn) {
      slot.holdsTurn = false;
      assert active > 0 : "more turns ended than began";
      active--;
      loop.cancel(slot.expiry);
      slot.wantedOps = sizer.settle(slot.turnOps, ops);
      scheduler.onTurnEnded(nowNs, ops, nowNs - slot.sinceNs);
    }
  }
}
