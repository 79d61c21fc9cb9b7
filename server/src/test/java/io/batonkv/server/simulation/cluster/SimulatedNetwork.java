package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Who can reach whom, and how fast. A place is a machine's number or, past those, a client's. */
final class SimulatedNetwork {
  static final int PLACES = World.MACHINES + SimulatedWorkload.CLIENTS;

  private final EventQueue events;
  private final SplittableRandom random;
  private final long latencyNs;
  private final boolean jittery;
  private final long[][] blockedUntilNs = new long[PLACES][PLACES];
  private final long[][] callsBlockedUntilNs = new long[PLACES][PLACES];
  private final boolean[] rejecting = new boolean[PLACES];
  private final List<SimulatedLink> wires = new ArrayList<>();
  private long stormUntilNs;

  SimulatedNetwork(EventQueue events, SplittableRandom random) {
    this.events = events;
    this.random = random;
    latencyNs = MICROSECONDS.toNanos(random.nextBoolean() ? 200 : 3000);
    jittery = random.nextBoolean();
  }

  /** In one direction. */
  void block(int from, int to, long ns) {
    if (from != to) {
      blockedUntilNs[from][to] = Math.max(blockedUntilNs[from][to], events.nowNs() + ns);
    }
  }

  long blockedUntilNs(int from, int to) {
    return blockedUntilNs[from][to];
  }

  boolean carries(int from, int to) {
    return events.nowNs() >= blockedUntilNs[from][to];
  }

  boolean joins(int one, int other) {
    return carries(one, other) && carries(other, one);
  }

  /** Drops what is sent to a node's port. The links that the node itself dials still work. */
  void blockCalls(int from, int to, long ns) {
    if (from != to) {
      callsBlockedUntilNs[from][to] = Math.max(callsBlockedUntilNs[from][to], events.nowNs() + ns);
    }
  }

  long callsBlockedUntilNs(int from, int to) {
    return callsBlockedUntilNs[from][to];
  }

  boolean carriesCall(int from, int to) {
    return joins(from, to) && events.nowNs() >= callsBlockedUntilNs[from][to];
  }

  /** From now on a control call that cannot get to this place fails at once, as if it were dead. */
  void rejectCallsTo(int place) {
    rejecting[place] = true;
  }

  boolean rejects(int from, int to) {
    return rejecting[to] && !carriesCall(from, to);
  }

  boolean isQuick() {
    return !jittery && latencyNs < MICROSECONDS.toNanos(1000);
  }

  /** For a while, control traffic is often lost or very late. */
  void storm(long ns) {
    stormUntilNs = Math.max(stormUntilNs, events.nowNs() + ns);
  }

  long latencyNs() {
    return random.nextLong(latencyNs / 10, latencyNs);
  }

  /** On some networks a link now and then holds a message up, and all that is behind it. */
  long linkLatencyNs() {
    return jittery && random.nextInt(30) == 0 ? random.nextLong(LEASE_NS / 4) : latencyNs();
  }

  long controlLatencyNs() {
    return isHitByStorm()
        ? random.nextLong(random.nextBoolean() ? LEASE_NS / 4 : 2 * LEASE_NS)
        : latencyNs();
  }

  /** Whether a storm has its way with one message. */
  boolean isHitByStorm() {
    return events.nowNs() < stormUntilNs && random.nextInt(4) == 0;
  }

  void add(SimulatedLink wire) {
    wires.add(wire);
  }

  /** The ends that are open. */
  List<SimulatedLink> wires() {
    wires.removeIf(SimulatedLink::isClosed);
    return List.copyOf(wires);
  }
}
