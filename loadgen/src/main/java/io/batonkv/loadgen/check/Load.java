package io.batonkv.loadgen.check;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.loadgen.check.history.Operation;
import io.batonkv.loadgen.check.history.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * Keeps a few keys busy, and replaces each when its history is long enough.
 *
 * <p>A client has a lane of reads and a lane of writes for each key, with one call in flight on
 * each. So a client that is cut off from most nodes goes on reading from those that it can reach,
 * however many of its other calls hang. That is how a stale read comes to be seen.
 */
final class Load implements AutoCloseable {
  /** A lane's mean rest between calls, which leaves a small machine time for the nodes. */
  private static final double REST_LEASES = 0.05;

  private final Timeline timeline;
  private final Judge judge;
  private final long restNs;
  private final SplittableRandom random;
  private final List<Lane> lanes = new ArrayList<>();
  private final List<LiveKey> live = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "baton-check-load"));
  private int keysMade;
  private volatile boolean stopping;
  private volatile BiConsumer<Key, Operation> observer = (key, operation) -> {};

  Load(int keys, CheckSettings settings, SplittableRandom random, Judge judge, Timeline timeline) {
    this.timeline = timeline;
    this.judge = judge;
    this.random = random;
    restNs = settings.leases(REST_LEASES).toNanos();
    while (live.size() < keys) {
      live.add(newKey());
    }
  }

  void addClient(Caller caller) {
    for (int place = 0; place < live.size(); place++) {
      addReader(caller, place);
      lanes.add(new Lane(caller, place, true, random.split()));
    }
  }

  void addReader(Caller caller, int place) {
    lanes.add(new Lane(caller, place, false, random.split()));
  }

  void start() {
    lanes.forEach(lane -> later(0, lane::begin));
  }

  List<Key> keys() {
    return live.stream().map(LiveKey::key).toList();
  }

  /** It sees each operation as it ends, on the load's thread. */
  void observe(BiConsumer<Key, Operation> observer) {
    this.observer = observer;
  }

  /** How many calls the lanes would make in that time, if each were answered at once. */
  long mostCallsIn(long timeNs) {
    return lanes.size() * (timeNs / restNs);
  }

  /** Waits until every lane has had an answer to a call that began after now. */
  void awaitAnswers() throws Finding, IOException, InterruptedException {
    long nowNs = timeline.nowNs();
    timeline.await(
        () -> lanes.stream().allMatch(lane -> lane.answeredStartNs > nowNs),
        () ->
            "a healthy cluster has not answered "
                + lanes.stream()
                    .filter(lane -> lane.answeredStartNs <= nowNs)
                    .map(Lane::toString)
                    .collect(Collectors.joining(", ")));
  }

  /** Whether some client has had an answer, for every key, to a write that began after then. */
  boolean writesEveryKeySince(long sinceNs) {
    return lanes.stream()
            .filter(lane -> lane.writes && lane.answeredStartNs > sinceNs)
            .map(lane -> lane.place)
            .distinct()
            .count()
        == live.size();
  }

  /** Lets the calls in flight end, and has the keys that are in use judged. */
  void finish(Duration patience) throws InterruptedException {
    stopping = true;
    long endNs = timeline.nowNs() + patience.toNanos();
    while (!lanes.stream().allMatch(lane -> lane.ended)) {
      if (timeline.nowNs() > endNs) {
        timeline.fail("A call has outlasted its time-out, and so the last keys are not judged.");
        return;
      }
      Thread.sleep(10);
    }
    live.forEach(key -> judge.judge(key.key(), key.history()));
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }

  private LiveKey newKey() {
    return new LiveKey(new Key(keysMade++), timeline.nowNs());
  }

  private void later(long delayNs, Runnable step) {
    Runnable guarded =
        () -> {
          try {
            step.run();
          } catch (RuntimeException | OutOfMemoryError e) {
            timeline.fail("The check itself broke: " + e);
          }
        };
    var unused = thread.schedule(guarded, delayNs, NANOSECONDS);
  }

  private final class Lane {
    private final Caller caller;
    private final int place;
    private final boolean writes;
    private final SplittableRandom choices;
    volatile long answeredStartNs;
    volatile boolean ended;

    Lane(Caller caller, int place, boolean writes, SplittableRandom choices) {
      this.caller = caller;
      this.place = place;
      this.writes = writes;
      this.choices = choices;
    }

    void begin() {
      if (stopping) {
        ended = true;
        return;
      }
      LiveKey key = live.get(place);
      Request request = writes ? key.beginWrite(choices) : key.beginRead();
      var unused = caller.call(key.key(), request).thenAccept(op -> later(0, () -> end(key, op)));
    }

    private void end(LiveKey key, Operation operation) {
      key.end(operation);
      observer.accept(key.key(), operation);
      if (operation.isAnswered()) {
        answeredStartNs = operation.startNs();
      }
      if (key.isFull() && key.equals(live.get(place))) {
        live.set(place, newKey());
      }
      if (key.isFull() && key.isIdle()) {
        judge.judge(key.key(), key.history());
      }
      later(choices.nextLong(2 * restNs), this::begin);
    }

    @Override
    public String toString() {
      return caller.name() + (writes ? " writing " : " reading ") + live.get(place).key();
    }
  }
}
