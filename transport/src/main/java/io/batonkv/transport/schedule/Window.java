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
 * One worker's share of a NIC's window. Links that knock get turns in order, and each slot is
 * handed on as its own turn ends, so the NIC never drains between groups. No sender is trusted with
 * a slot: a turn that is not given back expires.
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
  private final Set<WindowSlot> seats = new LinkedHashSet<>();

  /** May also hold seats that no longer want a turn, which are dropped as they reach the head. */
  private final Queue<WindowSlot> queue = new ArrayDeque<>();

  private final TurnGrant terms = new TurnGrant();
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
  public WindowSlot seat(Channel channel) {
    WindowSlot seat = new WindowSlot(this, channel);
    seats.add(seat);
    scheduler.onLinks(1);
    if (listening) {
      seat.announce();
    }
    return seat;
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

  void leave(WindowSlot seat) {
    if (seats.remove(seat)) {
      scheduler.onLinks(-1);
      setWantsTurn(seat, false);
      onExpired(seat);
    }
  }

  void onExpired(WindowSlot seat) {
    long nowNs = loop.nowNs();
    endTurn(seat, 0, nowNs);
    grant(nowNs);
  }

  void onReport(WindowSlot seat, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    report.read(buffer, offset, length);
    long nowNs = loop.nowNs();
    touch(seat);
    if (report.finishedTurn == seat.turn) {
      // A follow-up READ may overrun the turn; a false count must not steer everyone's window.
      endTurn(seat, Math.max(0, Math.min(report.turnOps, 4 * seat.turnOps)), nowNs);
    }
    // A knock that crossed its own grant is already answered.
    boolean knocks = report.backlog > 0 && size != Scheduler.OPEN && !seat.holdsTurn;
    if (knocks && !seat.wantsTurn) {
      seat.sinceNs = nowNs;
    }
    setWantsTurn(seat, knocks);
    int newMarks = Math.max(0, Math.min(report.marks - seat.marks, 64));
    seat.marks = report.marks;
    scheduler.onReport(nowNs, report, newMarks);
    if (newMarks > 0 && size != Scheduler.OPEN) {
      // A link that lives on passes gets no grant to bring it the present budget.
      seat.announce();
    }
    grant(nowNs);
  }

  TurnGrant termsFor(WindowSlot seat) {
    double passesPerNs =
        scheduler.settings().passPercent() / 100.0 * scheduler.goodput() / scheduler.workers();
    // Idle links get no share. One that only READs is still heard from, as it renews its lease.
    int lightLinks = Math.max(1, Math.max(touched, touchedSoFar) - active - waiting());
    terms.round = round;
    terms.window = size;
    terms.turn = seat.turn;
    terms.turnOps = seat.turnOps;
    terms.turnNs = seat.turnNs;
    terms.maxWaitNs = maxWaitNs;
    terms.passIntervalNs = (long) Math.min((double) maxWaitNs, lightLinks / passesPerNs);
    return terms;
  }

  void touch(WindowSlot seat) {
    if (seat.touchedIn != touchInterval) {
      seat.touchedIn = touchInterval;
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
      for (WindowSlot seat : seats) {
        setWantsTurn(seat, false);
        endTurn(seat, 0, nowNs);
        seat.announce();
      }
    }
    grant(nowNs);
  }

  private void setWantsTurn(WindowSlot seat, boolean wants) {
    if (wants != seat.wantsTurn) {
      seat.wantsTurn = wants;
      waiting.setOpaque(waiting.getPlain() + (wants ? 1 : -1));
    }
    if (wants && !seat.inQueue) {
      seat.inQueue = true;
      queue.add(seat);
    }
  }

  private void grant(long nowNs) {
    int workers = scheduler.workers();
    int slots = Math.max(1, (size + workers - 1 - index) / workers);
    while (!queue.isEmpty() && (active < slots || !queue.element().wantsTurn)) {
      WindowSlot seat = queue.remove();
      seat.inQueue = false;
      if (seat.wantsTurn) {
        beginTurn(seat, slots, nowNs);
      }
    }
  }

  private void beginTurn(WindowSlot seat, int slots, long nowNs) {
    double goodput = scheduler.goodput() / scheduler.workers();
    seat.turnOps = sizer.take(seat.wantedOps, waiting(), goodput);
    long allowedNs =
        goodput == 0
            ? FIRST_TURN_NS
            : (long) ((double) TURN_SLACK * slots * seat.turnOps / goodput);
    seat.turnNs = Math.max(MIN_TURN_NS, Math.min(allowedNs, Math.min(maxWaitNs, MAX_TURN_NS)));
    seat.turn++;
    seat.holdsTurn = true;
    setWantsTurn(seat, false);
    active++;
    scheduler.onTurnBegan(nowNs, nowNs - seat.sinceNs);
    seat.sinceNs = nowNs;
    // The sender's time runs from when the grant reaches it, and its return has to travel too.
    loop.schedule(seat.expiry, nowNs + 2 * seat.turnNs);
    seat.announce();
  }

  private void endTurn(WindowSlot seat, int ops, long nowNs) {
    if (seat.holdsTurn) {
      seat.holdsTurn = false;
      active--;
      loop.cancel(seat.expiry);
      seat.wantedOps = sizer.settle(seat.turnOps, ops);
      scheduler.onTurnEnded(nowNs, ops, nowNs - seat.sinceNs);
    }
  }
}
