package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import io.batonkv.transport.rpc.DatagramChannel;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A link's side of scheduling.
 *
 * <pre>
 *  STANDING: the link takes no turns, and everything goes.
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

  // While READs take this long, a deeper queue at the NIC gains nothing, and what is in it can
  // no longer be sent another way. So a link then keeps only so many in flight.
  private static final long SLOW_READ_NS = 1_000_000;
  private static final int SLOW_READ_DEPTH = 8;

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
  private final Grant grant = new Grant();
  private final Reporter reporter;
  private final SenderReport report;
  private final @Nullable DatagramPacer pacer;

  /** Ends a wait, or a linger. */
  private final Timer timer = new Timer(this::onTimer);

  private State state = State.STANDING;
  private Engagement engagement = Engagement.NONE;

  /** Posts are held because READs are slow. */
  private boolean throttled;

  /** The turn is spent, but is kept until most of what it posted is done. */
  private boolean finishing;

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
      double phase,
      Runnable onOpen) {
    this.loop = loop;
    this.channel = channel;
    this.sender = sender;
    this.observer = observer;

    this.onOpen = onOpen;
    reporter = new Reporter(grant, observer, phase);
    report = reporter.report;
    DatagramChannel datagrams = channel.datagrams();
    pacer = datagrams == null ? null : new DatagramPacer(channel, datagrams, grant, reporter, this);
    channel.attach(this);
  }

  @Override
  public boolean admits(long nowNs, int backlog) {
    this.backlog = backlog;
    boolean admitted =
        switch (state) {
          case STANDING -> !isThrottled(nowNs);
          case IDLE -> backlog + reporter.inFlight() < WORTHWHILE_OPS && hasPass(nowNs);
          case WAITING -> allowance > 0;
          case TURN -> allowance > 0 && nowNs < turnEndNs;
        };
    if (!admitted && state != State.STANDING) {
      hold(nowNs);
    }
    return admitted;
  }

  @Override
  public void onPosted(Post post, long nowNs) {
    if (reporter.onPosted(post, nowNs)) {
      channel.announce();
    }
    allowance = Math.max(0, allowance - 1);
    if (hasTurn()) {
      turnOps++;
      loop.cancel(timer);
    } else if (state == State.IDLE) {
      long fullNs = nowNs - (WORTHWHILE_OPS - 1) * grant.passIntervalNs;
      passesFromNs = Math.max(passesFromNs, fullNs) + grant.passIntervalNs;
    }
  }

  @Override
  public void onDone(Post post) {
    reporter.onDone(post, reporter.nodeListens() ? loop.nowNs() : 0);
    if (throttled) {
      throttled = false;
      onOpen.run();
    }
    if (finishing && reporter.inFlight() <= OVERLAP_OPS) {
      finishing = false;
      loop.cancel(timer);
      onOpen.run();
    }
    lingerIfDry();
  }

  @Override
  public @Nullable DatagramPacer pacer() {
    return pacer;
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
    // What waits for a turn says nothing of the NIC's queue.
    reporter.write(message, state == State.STANDING ? Math.max(0, backlog - 1) : 0, loop.nowNs());
  }

  @Override
  public void read(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    int round = grant.round;
    boolean first = !reporter.nodeListens();
    if (!grant.read(buffer, offset, length)) {
      return;
    }
    long nowNs = loop.nowNs();
    if (grant.mode == Mode.TURNS || state != State.STANDING) {
      observer.onWindow(nowNs, grant.window);
    }
    if (grant.round != round || first) {
      // The node has forgotten this link's knock and turn, so it starts afresh too.
      enter(grant.mode == Mode.TURNS ? State.IDLE : State.STANDING, nowNs);
      // Passes for every link at once would be as bad as no turns, so a link must first earn them.
      passesFromNs = first ? Long.MIN_VALUE : nowNs;
    }
    if (grant.turn != turn) {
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

  private boolean isThrottled(long nowNs) {
    throttled =
        reporter.reads.count() >= SLOW_READ_DEPTH
            && reporter.reads.isSlowerThan(SLOW_READ_NS, nowNs);
    return throttled;
  }

  private void hold(long nowNs) {
    finishing = hasTurn() && reporter.inFlight() > OVERLAP_OPS && nowNs < turnEndNs;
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
    if (hasTurn() && reporter.inFlight() == 0 && !timer.isScheduled()) {
      long lingerNs = Math.max(MIN_LINGER_NS, LINGER_ROUND_TRIPS * reporter.bestLatencyNs());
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
