package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A link's side of taking turns.
 *
 * <pre>
 *  STANDING: the window is open, and everything goes.
 *  IDLE:     a few operations go on free passes; more than that, and the link knocks.
 *  WAITING:  nothing goes until a grant, or until the link has waited the longest it may.
 *  TURN:     everything goes, until the turn's operations or time are used, or the link runs dry.
 * </pre>
 *
 * <p>A grant is never declined, even one that is late or no longer needed: it is used or handed
 * back.
 */
final class TurnGate implements Gate, ControlStream {
  /** A knock, a grant and a return cost more than fewer operations than this do. */
  static final int WORTHWHILE_OPS = 5;

  // A blocking caller's next request comes a round trip and a thread's wake-up after its last.
  private static final int LINGER_ROUND_TRIPS = 4;
  private static final long MIN_LINGER_NS = 200_000;

  /** A spent turn is handed on with this many in flight, which keep the NIC busy meanwhile. */
  private static final int OVERLAP_OPS = 16;

  private enum State {
    STANDING,
    IDLE,
    WAITING,
    TURN
  }

  private enum Engagement {
    NONE,
    QUEUED,
    ENGAGED
  }

  private final Loop loop;
  private final Channel channel;
  private final Sender sender;
  private final TurnObserver observer;
  private final Runnable onOpen;
  private final TouchReporter touches;
  private final InFlightOps inFlight;
  private final TurnGrant grant = new TurnGrant();
  private final SenderReport report = new SenderReport();

  /** Ends a wait, or a linger. */
  private final Timer timer = new Timer(this::onTimer);

  private State state = State.STANDING;
  private Engagement engagement = Engagement.NONE;

  /** A node that does not schedule says nothing, and is told nothing. */
  private boolean nodeListens;

  /** The turn is spent, but is kept until most of what it posted is done. */
  private boolean finishing;

  private int untilMark;
  private int backlog;
  private int allowance;
  private long waitingSinceNs;
  private long waitedNs;
  private long turnStartNs;
  private long turnEndNs;
  private int turn;
  private int turnOps;

  /** Passes are earned from this time on; one that is in the future means none until then. */
  private long passesFromNs = Long.MIN_VALUE;

  TurnGate(
      Loop loop,
      Channel channel,
      Sender sender,
      TurnObserver observer,
      int untilMark,
      Runnable onOpen) {
    this.loop = loop;
    this.channel = channel;
    this.sender = sender;
    this.observer = observer;
    this.untilMark = untilMark;
    this.onOpen = onOpen;
    touches = new TouchReporter(observer);
    inFlight = new InFlightOps(loop);
    channel.attach(this);
  }

  @Override
  public boolean admits(long nowNs, int backlog) {
    boolean admitted =
        switch (state) {
          case STANDING -> true;
          case IDLE -> backlog + inFlight.count() < WORTHWHILE_OPS && hasPass(nowNs);
          case WAITING -> allowance > 0;
          case TURN -> allowance > 0 && nowNs < turnEndNs;
        };
    if (!admitted) {
      hold(nowNs, backlog);
    }
    return admitted;
  }

  @Override
  public void onPosted(long nowNs) {
    touches.add(nowNs);
    if (!nodeListens) {
      inFlight.onPostedUntimed();
      return;
    }
    inFlight.onPosted(nowNs);
    allowance = Math.max(0, allowance - 1);
    if (hasTurn()) {
      turnOps++;
      loop.cancel(timer);
      return;
    }
    if (state == State.IDLE) {
      long fullNs = nowNs - (WORTHWHILE_OPS - 1) * grant.passIntervalNs;
      passesFromNs = Math.max(passesFromNs, fullNs) + grant.passIntervalNs;
    }
    if (--untilMark == 0) {
      untilMark = SenderReport.OPS_PER_MARK;
      report.marks++;
      channel.announce();
    }
  }

  @Override
  public void onDone() {
    inFlight.onDone();
    if (finishing && inFlight.count() <= OVERLAP_OPS) {
      finishing = false;
      loop.cancel(timer);
      onOpen.run();
    }
    lingerIfDry();
  }

  @Override
  public void close() {
    loop.cancel(timer);
    disengage();
  }

  @Override
  public int bytes() {
    return SenderReport.BYTES;
  }

  @Override
  public void write(ByteBuffer message) {
    report.backlog = state == State.WAITING && engagement == Engagement.ENGAGED ? backlog : 0;
    inFlight.describe(report);
    report.write(message);
  }

  @Override
  public void read(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    int round = grant.round;
    grant.read(buffer, offset, length);
    long nowNs = loop.nowNs();
    observer.onWindow(nowNs, grant.window);
    if (grant.round != round || !nodeListens) {
      // The node has forgotten this link's knock and turn, so it starts afresh too.
      enter(grant.window == Scheduler.OPEN ? State.STANDING : State.IDLE, nowNs);
    }
    nodeListens = true;
    if (grant.turn != turn && grant.window != Scheduler.OPEN) {
      beginTurn(nowNs);
    }
    turn = grant.turn;
    onOpen.run();
    lingerIfDry();
  }

  boolean hasTurn() {
    return state == State.TURN;
  }

  /** The sender has room for this link to knock. */
  void knock() {
    engagement = Engagement.ENGAGED;
    channel.announce();
  }

  private boolean hasPass(long nowNs) {
    return passesFromNs <= nowNs - grant.passIntervalNs;
  }

  private void hold(long nowNs, int backlog) {
    this.backlog = backlog;
    finishing = hasTurn() && inFlight.count() > OVERLAP_OPS && nowNs < turnEndNs;
    if (finishing) {
      if (!timer.isScheduled()) {
        loop.schedule(timer, turnEndNs);
      }
      return;
    }
    if (state != State.WAITING) {
      enter(State.WAITING, nowNs);
      waitingSinceNs = nowNs;
      engagement = Engagement.QUEUED;
      sender.engage(this);
    }
    if (!timer.isScheduled()) {
      loop.schedule(timer, nowNs + grant.maxWaitNs);
    }
  }

  private void beginTurn(long nowNs) {
    long waited = state == State.WAITING ? nowNs - waitingSinceNs : 0;
    if (hasTurn()) {
      enter(State.IDLE, nowNs);
    }
    loop.cancel(timer);
    state = State.TURN;
    waitedNs = waited;
    allowance = grant.turnOps;
    turnOps = 0;
    turnStartNs = nowNs;
    turnEndNs = nowNs + grant.turnNs;
  }

  /** Leaves the present state, handing back a turn if it was one. */
  private void enter(State next, long nowNs) {
    if (hasTurn()) {
      report.finishedTurn = turn;
      report.turnOps = turnOps;
      channel.announce();
      observer.onTurn(waitedNs, turnStartNs, nowNs, turnOps);
      // A link that fills its turns is no light user, and gets no passes for about a round.
      passesFromNs = turnOps >= WORTHWHILE_OPS ? nowNs + waitedNs : Long.MIN_VALUE;
    }
    state = next;
    finishing = false;
    allowance = 0;
    loop.cancel(timer);
    disengage();
  }

  private void disengage() {
    Engagement was = engagement;
    engagement = Engagement.NONE;
    if (was == Engagement.QUEUED) {
      sender.withdraw(this);
    } else if (was == Engagement.ENGAGED) {
      sender.disengage();
    }
  }

  private void lingerIfDry() {
    if (hasTurn() && inFlight.count() == 0 && !timer.isScheduled()) {
      long lingerNs = Math.max(MIN_LINGER_NS, LINGER_ROUND_TRIPS * inFlight.bestLatencyNs());
      loop.schedule(timer, Math.min(turnEndNs, loop.nowNs() + lingerNs));
    }
  }

  private void onTimer() {
    if (hasTurn()) {
      enter(State.IDLE, loop.nowNs());
    } else {
      // What has waited this long goes. The knock stands, for whatever comes after it.
      allowance = backlog;
    }
    onOpen.run();
  }
}
