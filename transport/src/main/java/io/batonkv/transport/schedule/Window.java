package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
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

/**
 * One worker's links on one NIC. It passes their reports to the {@link Scheduler}, and puts each in
 * the mode that the scheduler's plan gives it.
 */
public final class Window {
  // Telling every link at once would fill the NIC with nothing else for milliseconds. So one is
  // moved for every so many operations: more for turns, where the link answers with a knock.
  private static final int OPS_PER_MOVE = 8;
  private static final int OPS_PER_MOVE_TO_TURNS = 24;
  private static final long MOVE_INTERVAL_NS = MICROSECONDS.toNanos(20);

  private static final long TOUCH_INTERVAL_NS = SECONDS.toNanos(1);

  // A link that always has work would stay heavy just because it is never made to wait. So each
  // must earn that anew among the light ones, after one to two of these times.
  private static final long HEAVY_NS = SECONDS.toNanos(1);
  private static final int HEAVY_PHASES = 64;

  /** A false count must not steer everyone's mode. */
  private static final int MAX_NEW_MARKS = 64;

  final TurnQueue turns;
  private final Scheduler scheduler;
  private final int worker;
  private final Loop loop;
  private final Executor executor;
  private final Set<WindowSlot> slots = new LinkedHashSet<>();
  private final Queue<WindowSlot> toMove = new ArrayDeque<>();
  private final Timer moveTimer = new Timer(this::moveSome);
  private final Timer touchTimer = new Timer(this::endTouchInterval);
  private final Grant grant = new Grant();
  private final SenderReport report = new SenderReport();
  private LinkPlan plan;
  private boolean listening;
  private int touchInterval;
  private volatile int touchedSoFar;
  private volatile int touched;

  // What has come since the last report.
  private long requests;
  private int datagrams;
  private int datagramOps;
  private long portBusyNs;
  private long reportedBusyNs;

  Window(Scheduler scheduler, int worker, Loop loop, Executor executor) {
    this.scheduler = scheduler;
    this.worker = worker;
    this.loop = loop;
    this.executor = executor;
    turns = new TurnQueue(scheduler, worker, loop);
    plan = scheduler.plan();
    listening = scheduler.isListening();
  }

  /** Takes a new link in. */
  public WindowSlot add(Channel channel) {
    WindowSlot slot =
        new WindowSlot(this, channel, scheduler.onJoined(channel.datagrams() != null));
    slots.add(slot);
    slot.mode = plan.modeOf(slot);
    if (listening) {
      slot.announce();
    }
    return slot;
  }

  int waiting() {
    return turns.waiting();
  }

  boolean isWithinShare() {
    return turns.active() <= turns.share();
  }

  /** The links that were heard from in the latest whole second. Any thread may ask. */
  int touched() {
    return touched;
  }

  /** Idle links do not count. One that only READs is still heard from, as it renews its lease. */
  int inUse() {
    return Math.max(touched, touchedSoFar);
  }

  /** Any thread. */
  void onChange() {
    executor.execute(this::follow);
  }

  void leave(WindowSlot slot) {
    if (slots.remove(slot)) {
      scheduler.onLeft(slot.hasDatagrams());
      turns.remove(slot);
      endHeavy(slot);
    }
  }

  void onReport(WindowSlot slot, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    report.read(buffer, offset, length);
    long nowNs = loop.nowNs();
    touch(slot);
    // A report in a datagram may be overtaken by one on the connection.
    int newMarks = Math.max(0, Math.min(report.marks - slot.marks, MAX_NEW_MARKS));
    slot.marks = newMarks > 0 ? report.marks : slot.marks;
    scheduler.onReport(nowNs, this, slot, report, newMarks);
    if (report.has(SenderReport.DATAGRAMS_LOST)) {
      slot.refreshDatagrams();
    }
    boolean onConnection = !report.has(SenderReport.BY_DATAGRAM);
    if (report.round != slot.round) {
      if (onConnection) {
        // The datagram that told it of its mode may have been lost.
        slot.announceMode();
      }
    } else if (slot.mode == Mode.DATAGRAMS && onConnection) {
      // It READs only until its path is proven, and so outruns the others for no good reason.
      slot.weighedAtNs = Reporter.LONG_AGO_NS;
    } else if (slot.mode != Mode.TURNS) {
      weigh(slot, newMarks * scheduler.opsPerMark(), nowNs);
    } else if (onConnection) {
      boolean hadTurn = slot.holdsTurn;
      // It is weighed over a whole round, since within a turn any link looks heavy.
      weigh(slot, turns.onReport(slot, report, nowNs), nowNs);
      if (newMarks > 0 && !hadTurn && !slot.wantsTurn) {
        // A link that lives on passes gets no turn to bring it the present budget.
        slot.announce();
      }
    }
  }

  void onRequest(WindowSlot slot) {
    touch(slot);
    requests++;
  }

  void onDatagram(WindowSlot slot, int ops, long busyNs) {
    touch(slot);
    datagrams += ops > 0 ? 1 : 0;
    datagramOps += ops;
    portBusyNs = busyNs;
  }

  void moveCounts(GoodputSample to) {
    to.requests += requests;
    to.ops += datagramOps;
    to.datagramOps += datagramOps;
    to.datagrams += datagrams;
    // A port that has been made anew counts from zero.
    to.datagramNs += Math.max(0, portBusyNs - reportedBusyNs);
    reportedBusyNs = portBusyNs;
    requests = 0;
    datagramOps = 0;
    datagrams = 0;
  }

  Grant grantFor(WindowSlot slot) {
    grant.round = slot.round;
    grant.mode = slot.mode;
    grant.opsPerMark = scheduler.opsPerMark();
    grant.holdNs = scheduler.holdNs();
    if (slot.mode == Mode.TURNS) {
      turns.describe(slot, inUse(), grant);
    }
    return grant;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only this thread writes it.
  private void touch(WindowSlot slot) {
    if (slot.touchedIn != touchInterval) {
      slot.touchedIn = touchInterval;
      touchedSoFar++;
      if (!touchTimer.isScheduled()) {
        loop.schedule(touchTimer, loop.nowNs() + TOUCH_INTERVAL_NS);
      }
    }
  }

  /** A heavy link has made no mark for too long, or its time is up. */
  void onHeavyEnded(WindowSlot slot) {
    slot.weighedAtNs = Reporter.LONG_AGO_NS;
    endHeavy(slot);
    move(slot);
  }

  /** Takes the operations that a link has done since it was last weighed. */
  private void weigh(WindowSlot slot, int ops, long nowNs) {
    if (ops == 0) {
      return;
    }
    if (!slot.heavy && scheduler.admitHeavy(ops, slot.weighedAtNs, nowNs)) {
      slot.heavy = true;
      slot.heavyUntilNs = nowNs + HEAVY_NS + HEAVY_NS * (slot.number % HEAVY_PHASES) / HEAVY_PHASES;
      move(slot);
    }
    slot.weighedAtNs = nowNs;
    if (slot.heavy) {
      loop.schedule(slot.heavyEnd, Math.min(slot.heavyUntilNs, nowNs + scheduler.heavyForNs()));
    }
  }

  private void endHeavy(WindowSlot slot) {
    if (slot.heavy) {
      slot.heavy = false;
      loop.cancel(slot.heavyEnd);
      scheduler.releaseHeavy();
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
    if (!listening) {
      listening = true;
      slots.forEach(WindowSlot::announce);
    }
    plan = scheduler.plan();
    toMove.clear();
    toMove.addAll(slots);
    loop.cancel(moveTimer);
    moveSome();
  }

  private void moveSome() {
    double goodput = scheduler.goodput();
    double nsPerOp = goodput == 0 ? 0 : scheduler.workers() / goodput;
    double knockNs = plan.mode() == Mode.TURNS ? scheduler.knockIntervalNs() : 0;
    double earnedNs = 0;
    while (!toMove.isEmpty() && earnedNs < MOVE_INTERVAL_NS) {
      WindowSlot slot = toMove.remove();
      Mode was = slot.mode;
      if (slots.contains(slot) && move(slot)) {
        earnedNs += Math.max(knockNs, nsPerOp * opsToMove(was, slot.mode));
      }
    }
    if (toMove.isEmpty()) {
      scheduler.onMoved(worker, plan, loop.nowNs());
    } else {
      loop.schedule(moveTimer, loop.nowNs() + (long) earnedNs);
    }
  }

  private static int opsToMove(Mode from, Mode to) {
    return to == Mode.TURNS ? OPS_PER_MOVE_TO_TURNS : from == Mode.DATAGRAMS ? 1 : OPS_PER_MOVE;
  }

  /** Returns whether the link's mode has changed. */
  private boolean move(WindowSlot slot) {
    Mode was = slot.mode;
    slot.mode = plan.modeOf(slot);
    if (slot.mode == was) {
      return false;
    }
    slot.round++;
    turns.remove(slot);
    // A link that sends datagrams hears with its next reply.
    if (was != Mode.DATAGRAMS) {
      slot.announceMode();
    }
    // One that waits for a turn sends nothing, and so would not miss a datagram that was lost.
    if (was == Mode.TURNS) {
      slot.announce();
    }
    return true;
  }
}
