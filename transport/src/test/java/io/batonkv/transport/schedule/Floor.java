package io.batonkv.transport.schedule;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.rpc.Channel;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A scheduler, its workers' windows, and clients that READ through real gates, on a {@link
 * SeededWire}.
 */
final class Floor {
  static final long STEP_NS = 1000;

  final SeededWire wire;
  final Scheduler scheduler;
  final List<Window> windows;
  private final SplittableRandom random;
  private int joined;

  Floor(long seed, int workers, int window, Duration maxWait) {
    wire = new SeededWire(seed);
    wire.expose(Rig.fullRegion(4096));
    random = new SplittableRandom(seed);
    scheduler = new Scheduler(new ScheduleSettings(ScheduleSettings.Policy.AUTO, maxWait, window));
    windows =
        Stream.generate(
                () -> scheduler.addWorker(wire.loop, task -> wire.loop.defer(new Deferred(task))))
            .limit(workers)
            .toList();
  }

  Client join(int depth) {
    return new Client(depth, client -> new Sender(1, random.split(), client));
  }

  int active() {
    return windows.stream().mapToInt(window -> window.turns.active()).sum();
  }

  void run(long ns) {
    for (long end = wire.loop.nowNs() + ns; wire.loop.nowNs() < end; ) {
      step(end);
    }
  }

  /** When nothing is moving, time skips to the next timer. */
  void step(long limitNs) {
    boolean busy = wire.step();
    wire.advance(
        busy
            ? STEP_NS
            : Math.max(1, Math.min(limitNs, wire.loop.nextDeadlineNs()) - wire.loop.nowNs()));
  }

  /** Keeps up to its depth of READs waiting or in flight, for as long as it has any to make. */
  final class Client implements TurnObserver {
    final SeededWire.End[] link = wire.connect();
    final Gate gate;
    final List<Integer> turnOps = new ArrayList<>();
    long done;
    long longestHoldNs;
    private final Channel channel;
    private final int depth;
    private final Queue<Long> heldSinceNs = new ArrayDeque<>();
    private long unstarted;
    private int inFlight;

    Client(int depth, Function<Client, Gate.Factory> gates) {
      this.depth = depth;
      WindowSlot[] slot = new WindowSlot[1];
      Channel served =
          Channel.serving(wire.loop, link[1], new Ends(() -> {}, () -> slot[0].leave()));
      slot[0] = windows.get(joined++ % windows.size()).add(served);
      channel = Channel.calling(wire.loop, link[0], new Ends(this::post, () -> {}));
      gate = gates.apply(this).open(wire.loop, channel, this::post);
    }

    void read(long count) {
      unstarted = count;
      post();
    }

    boolean isIdle() {
      return unstarted == 0 && inFlight == 0 && heldSinceNs.isEmpty();
    }

    /** Nothing reaches it or leaves it. */
    void pause(boolean paused) {
      link[0].freeze(paused);
      link[1].freeze(paused);
    }

    void die() {
      pause(false);
      gate.close();
      channel.close();
    }

    @Override
    public void onTurn(long waitedNs, long startNs, long endNs, int ops) {
      turnOps.add(ops);
    }

    private void post() {
      long nowNs = wire.loop.nowNs();
      for (; unstarted > 0 && inFlight + heldSinceNs.size() < depth; unstarted--) {
        heldSinceNs.add(nowNs);
      }
      while (!heldSinceNs.isEmpty() && gate.admits(nowNs, heldSinceNs.size())) {
        Slice slice = link[0].take(8);
        if (slice == null) {
          return;
        }
        longestHoldNs = Math.max(longestHoldNs, nowNs - heldSinceNs.remove());
        inFlight++;
        link[0].readRegion(slice, 8, 0, (read, token) -> onRead(), 0);
        gate.onPosted(Gate.Post.READ, nowNs);
      }
    }

    private void onRead() {
      inFlight--;
      done++;
      post();
      gate.onDone(Gate.Post.READ);
    }
  }

  private record Ends(Runnable writable, Runnable closed) implements Channel.Handler {
    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
      throw new AssertionError("no frames are sent");
    }

    @Override
    public void onWritable() {
      writable.run();
    }

    @Override
    public void onClosed(IOException cause) {
      assertInstanceOf(EOFException.class, cause);
      closed.run();
    }
  }
}
