package io.batonkv.server.simulation.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Transfers;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/**
 * One end of a link. What it has posted arrives in order, however late, and even after it has
 * closed. A READ needs the other end's process to exist, but not to run.
 */
final class SimulatedLink implements Link, Transfers {
  private record Parcel(long dueNs, Runnable arrival) {}

  private record HeapSlice(ByteBuffer bytes, long address, int key) implements Slice {}

  final int place;
  private final World world;
  private final SimulatedThread thread;
  private final RegionMemory region;
  private final Queue<Parcel> posted = new ArrayDeque<>();
  private final List<ByteBuffer> exposed = new ArrayList<>();
  private final Runnable carry = this::carry;
  private SimulatedLink peer;
  private Listener listener;
  private ByteBuffer claimed;
  private long stalledUntilNs;
  private boolean closed;
  private boolean dialled;

  /** A real link reports nothing until it is started, and a client may hold one before that. */
  private boolean resetBeforeStart;

  /** It lost power, so it cannot even say that it has gone. */
  private long silentUntilNs;

  private SimulatedLink(World world, int place, SimulatedThread thread, RegionMemory region) {
    this.world = world;
    this.place = place;
    this.thread = thread;
    this.region = region;
    world.network.add(this);
  }

  /** Returns the dialler's end. There is no region between nodes. */
  static SimulatedLink connect(
      World world,
      int from,
      SimulatedThread dialler,
      int to,
      SimulatedThread acceptor,
      RegionMemory region) {
    SimulatedLink near = new SimulatedLink(world, from, dialler, region);
    near.peer = new SimulatedLink(world, to, acceptor, region);
    near.peer.peer = near;
    near.dialled = true;
    return near;
  }

  SimulatedLink otherEnd() {
    return peer;
  }

  boolean isClosed() {
    return closed;
  }

  /** Holds back what this end posts. */
  void stall(long ns) {
    stalledUntilNs = Math.max(stalledUntilNs, world.events.nowNs() + ns);
  }

  /** This end finds the link broken. The other hears of it behind what was posted. */
  void cut() {
    thread.execute(this::onReset);
  }

  void vanish(long silentNs) {
    closed = true;
    posted.clear();
    silentUntilNs = world.events.nowNs() + silentNs;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    if (resetBeforeStart) {
      cut();
    }
  }

  @Override
  public int messageBytes() {
    return 32 << 10;
  }

  @Override
  public int receives() {
    return 32;
  }

  @Override
  public ByteBuffer claim(int bytes) {
    claimed = closed ? null : ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    return claimed;
  }

  @Override
  public void send() {
    ByteBuffer message = claimed;
    post(() -> peer.receive(() -> peer.listener.onMessage(message, 0, message.capacity())));
  }

  @Override
  public void flush() {}

  @Override
  public OneSided oneSided() {
    return region == null ? null : this;
  }

  @Override
  public String peer() {
    return World.addressOf(peer.place);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      post(peer::cut);
    }
  }

  @Override
  public Slice take(int bytes) {
    return closed ? null : new HeapSlice(ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN), 0, 0);
  }

  @Override
  public void release(Slice slice) {}

  @Override
  public void readRegion(Slice into, int length, long offset, Completion done, long token) {
    transfer(
        () -> into.bytes().put(0, region.pieceAt(offset), RegionMemory.withinPiece(offset), length),
        () -> done.onComplete(into, token));
  }

  /** A few maps in one reply are enough for a bulk transfer. */
  @Override
  public Slice expose() {
    exposed.add(ByteBuffer.allocate(MAX_BYTES).order(LITTLE_ENDIAN));
    int key = exposed.size() - 1;
    return closed ? null : new HeapSlice(exposed.get(key), 0, key);
  }

  @Override
  public void read(Slice into, int length, long address, int key, Completion done, long token) {
    transfer(
        () -> into.bytes().put(0, peer.exposed.get(key), 0, length),
        () -> done.onComplete(into, token));
  }

  @Override
  public void write(Slice from, int length, long address, int key, Completion done, long token) {
    transfer(
        () -> peer.exposed.get(key).put(0, from.bytes(), 0, length),
        () -> done.onComplete(from, token));
  }

  private void transfer(Runnable copy, Runnable completion) {
    post(
        () -> {
          if (peer.closed) {
            peer.refuse();
          } else {
            copy.run();
            peer.post(() -> receive(completion));
          }
        });
  }

  private void receive(Runnable delivery) {
    if (closed) {
      refuse();
      return;
    }
    thread.execute(
        () -> {
          if (!closed) {
            delivery.run();
          }
        });
  }

  private void refuse() {
    if (!peer.closed && world.events.nowNs() >= silentUntilNs) {
      post(peer::cut);
    }
  }

  private void onReset() {
    if (listener == null) {
      resetBeforeStart = true;
    } else if (!closed) {
      close();
      listener.onClosed(new EOFException("the link was reset"));
    }
  }

  private void post(Runnable arrival) {
    Parcel parcel = new Parcel(world.events.nowNs() + world.network.linkLatencyNs(), arrival);
    posted.add(parcel);
    if (posted.size() == 1) {
      world.events.at(parcel.dueNs, carry);
    }
  }

  private void carry() {
    long openNs = Math.max(stalledUntilNs, world.network.blockedUntilNs(place, peer.place));
    SimulatedLink caller = dialled ? this : peer;
    openNs = Math.max(openNs, world.network.callsBlockedUntilNs(caller.place, caller.peer.place));
    while (!posted.isEmpty()) {
      long dueNs = Math.max(openNs, posted.element().dueNs);
      if (dueNs > world.events.nowNs()) {
        world.events.at(dueNs, carry);
        return;
      }
      posted.remove().arrival.run();
    }
  }
}
