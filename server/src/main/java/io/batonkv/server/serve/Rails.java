package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/**
 * A node's rails, and which link should be on which. Thread-safe.
 *
 * <p>Links are weighed by the work that they have in hand, which only their clients know. Unlike
 * throughput, that does not rise when a link gets a rail to itself, so a move leaves no reason to
 * move back.
 */
public final class Rails {
  /** A link that stops reporting is forgotten after one or two of these. */
  static final long PERIOD_NS = MILLISECONDS.toNanos(500);

  /** So many reports in a row must find the link better off elsewhere. */
  static final int REPORTS_TO_MOVE = 3;

  /** A move must narrow the gap between two rails by this part of the busier one's demand. */
  private static final int MARGIN_DIVISOR = 8;

  private final List<Rail> rails;
  private final IntSupplier up;
  private final int stripeBytes;
  private long period;

  /** {@code up} gives the mask of those that take links. */
  public Rails(int count, IntSupplier up, ScheduleSettings schedule, int stripeBytes) {
    this.up = up;
    this.stripeBytes = stripeBytes;
    rails = IntStream.range(0, count).mapToObj(i -> new Rail(i, schedule)).toList();
  }

  public List<Rail> all() {
    return rails;
  }

  /** Counts a link, until its account is closed. */
  public synchronized Account open(int rail) {
    rails.get(rail).links++;
    return new Account(rails.get(rail));
  }

  private void advanceTo(long nowNs) {
    // Each step forgets a period, and two forget everything.
    for (long step = Math.max(period, nowNs / PERIOD_NS - 2); step < nowNs / PERIOD_NS; step++) {
      for (Rail rail : rails) {
        rail.olderDemand = rail.newerDemand;
        rail.newerDemand = 0;
      }
    }
    period = Math.max(period, nowNs / PERIOD_NS);
  }

  private Rail leastBusy(int mask, Rail otherwise) {
    Rail best = otherwise;
    for (int i = 0; i < rails.size(); i++) {
      if ((mask >> i & 1) != 0 && rails.get(i).demand() < best.demand()) {
        best = rails.get(i);
      }
    }
    return best;
  }

  /** One NIC. */
  public final class Rail {
    private final int number;
    private final Scheduler scheduler;
    private long newerDemand;
    private long olderDemand;
    private long links;
    private long moves;

    private Rail(int number, ScheduleSettings schedule) {
      this.number = number;
      scheduler = new Scheduler(schedule);
    }

    public int number() {
      return number;
    }

    public Scheduler scheduler() {
      return scheduler;
    }

    public boolean isUp() {
      return (up.getAsInt() >> number & 1) != 0;
    }

    public long links() {
      synchronized (Rails.this) {
        return links;
      }
    }

    /** How many links it has asked to leave. */
    public long moves() {
      synchronized (Rails.this) {
        return moves;
      }
    }

    /** What its links have lately had in hand, by the workers' clock. */
    public long demand(long nowNs) {
      synchronized (Rails.this) {
        advanceTo(nowNs);
        return demand();
      }
    }

    private long demand() {
      return newerDemand + olderDemand;
    }
  }

  /** One link's part in the demand. */
  public final class Account {
    private final Rail own;

    /** Where it is counted. That changes with the advice, so that the next link hears of it. */
    private Rail target;

    private int demand;
    private long reportedIn;
    private int misplaced;

    private Account(Rail own) {
      this.own = own;
      target = own;
    }

    /** Takes a {@link RailAdvice#report}, and writes the advice. */
    public void advise(long nowNs, long report, ByteBuffer to, int at) {
      int live = up.getAsInt();
      int rail = place(nowNs, RailAdvice.demandOf(report), live & RailAdvice.acceptableOf(report));
      RailAdvice.put(to, at, rails.size(), rail, live, stripeBytes);
    }

    public void close() {
      synchronized (Rails.this) {
        withdraw();
        own.links--;
      }
    }

    private int place(long nowNs, int reported, int acceptable) {
      synchronized (Rails.this) {
        advanceTo(nowNs);
        withdraw();
        demand = reported;
        reportedIn = period;
        if ((acceptable >> target.number & 1) == 0) {
          target = own;
        }
        if (target.equals(own)) {
          considerMove(acceptable);
        }
        target.newerDemand += demand;
        return target.number;
      }
    }

    private void considerMove(int acceptable) {
      Rail best = leastBusy(acceptable, own);
      long gain = own.demand() - best.demand();
      misplaced = demand > 0 && gain > (own.demand() + demand) / MARGIN_DIVISOR ? misplaced + 1 : 0;
      if (misplaced == REPORTS_TO_MOVE) {
        misplaced = 0;
        target = best;
        own.moves++;
      }
    }

    private void withdraw() {
      if (reportedIn == period) {
        target.newerDemand -= demand;
      } else if (reportedIn == period - 1) {
        target.olderDemand -= demand;
      }
      demand = 0;
    }
  }
}
