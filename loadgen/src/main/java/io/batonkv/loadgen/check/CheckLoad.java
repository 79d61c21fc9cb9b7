package io.batonkv.loadgen.check;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps a few keys busy, and replaces each when its history is long enough.
 *
 * <p>A host has a lane of reads and a lane of writes for each key, with one call in flight on each.
 * So a host that is cut off from most nodes goes on reading from those that it can reach, however
 * many of its writes hang. That is how a stale read comes to be seen.
 */
final class CheckLoad implements AutoCloseable {
  /** A lane's mean rest between calls, which leaves a small machine time for the nodes. */
  private static final double REST_LEASES = 0.05;

  private final CheckLog timeline;
  private final Judge judge;
  private final long restNs;
  private final SplittableRandom random;
  private final List<Lane> lanes = new ArrayList<>();
  private final List<Lane> visiting = new CopyOnWriteArrayList<>();
  private final List<LiveKey> live = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "baton-check-load"));
  private int keysMade;
  private volatile boolean stopping;
  private volatile BiConsumer<CheckKey, HistoryOperation> observer = (key, operation) -> {};

  CheckLoad(
      int keys, CheckSettings settings, SplittableRandom random, Judge judge, CheckLog timeline) {
    this.timeline = timeline;
    this.judge = judge;
    this.random = random;
    restNs = settings.leases(REST_LEASES).toNanos();
    while (live.size() < keys) {
      live.add(newKey());
    }
  }

  void addClients(RecordingClient reader, RecordingClient writer) {
    for (int place = 0; place < live.size(); place++) {
      addReader(reader, place);
      lanes.add(new Lane(writer, place, true, false, random.split()));
    }
  }

  void addReader(RecordingClient caller, int place) {
    lanes.add(new Lane(caller, place, false, false, random.split()));
  }

  void start() {
    lanes.forEach(lane -> later(0, lane::begin));
  }

  /** Has a passing client read every key and write one. Any thread may call it. */
  synchronized CompletableFuture<Void> visit(RecordingClient caller) {
    List<Lane> own = new ArrayList<>();
    for (int place = 0; place < live.size(); place++) {
      own.add(new Lane(caller, place, false, true, random.split()));
    }
    own.add(new Lane(caller, random.nextInt(live.size()), true, true, random.split()));
    visiting.addAll(own);
    own.forEach(lane -> later(0, lane::begin));
    return CompletableFuture.allOf(
            own.stream().map(lane -> lane.ended).toArray(CompletableFuture<?>[]::new))
        .thenRun(() -> visiting.removeAll(own));
  }

  List<CheckKey> keys() {
    return live.stream().map(LiveKey::key).toList();
  }

  /** It sees each operation as it ends, on the load's thread. */
  void observe(BiConsumer<CheckKey, HistoryOperation> observer) {
    this.observer = observer;
  }

  /** How many calls the lanes would make in that time, if each were answered at once. */
  long mostCallsIn(long timeNs) {
    return lanes.size() * (timeNs / restNs);
  }

  /** Waits until every lane has had an answer to a call that began after now. */
  void awaitAnswers(String fromWhom) throws CheckFailure, IOException, InterruptedException {
    long nowNs = timeline.nowNs();
    timeline.await(
        () -> lanes.stream().allMatch(lane -> lane.answeredStartNs > nowNs),
        () ->
            fromWhom
                + " has not answered "
                + lanes.stream()
                    .filter(lane -> lane.answeredStartNs <= nowNs)
                    .map(Lane::toString)
                    .collect(Collectors.joining(", ")));
  }

  /** Waits until every lane has had an answer, and every key has been changed. */
  void awaitService(String byWhom) throws CheckFailure, IOException, InterruptedException {
    long nowNs = timeline.nowNs();
    awaitAnswers(byWhom);
    timeline.await(() -> writesEveryKeySince(nowNs), () -> byWhom + " has not written every key.");
  }

  /** Whether every key has been changed by a write that began after then. */
  boolean writesEveryKeySince(long sinceNs) {
    return lanes.stream()
            .filter(lane -> lane.writes && lane.succeededStartNs > sinceNs)
            .map(lane -> lane.place)
            .distinct()
            .count()
        == live.size();
  }

  /** Lets the calls in flight end, and has the keys that are in use judged. */
  void finish(Duration patience) throws InterruptedException {
    stopping = true;
    long endNs = timeline.nowNs() + patience.toNanos();
    while (!Stream.concat(lanes.stream(), visiting.stream())
        .allMatch(lane -> lane.ended.isDone())) {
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
    return new LiveKey(new CheckKey(keysMade++), timeline.nowNs());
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
    private final RecordingClient caller;
    private final int place;
    private final boolean writes;
    private final boolean callsOnce;
    private final SplittableRandom choices;
    final CompletableFuture<Void> ended = new CompletableFuture<>();
    volatile long answeredStartNs;
    volatile long succeededStartNs;

    Lane(
        RecordingClient caller,
        int place,
        boolean writes,
        boolean callsOnce,
        SplittableRandom choices) {
      this.caller = caller;
      this.place = place;
      this.writes = writes;
      this.callsOnce = callsOnce;
      this.choices = choices;
    }

    void begin() {
      if (stopping) {
        ended.complete(null);
        return;
      }
      LiveKey key = live.get(place);
      ObservedRequest request = writes ? key.beginWrite(choices) : key.beginRead();
      var unused = caller.call(key.key(), request).thenAccept(op -> later(0, () -> end(key, op)));
    }

    private void end(LiveKey key, HistoryOperation operation) {
      key.end(operation);
      observer.accept(key.key(), operation);
      if (operation.isAnswered()) {
        answeredStartNs = operation.startNs();
      }
      if (operation.answer().outcome() == Outcome.YES) {
        succeededStartNs = operation.startNs();
      }
      if (key.isFull() && key.equals(live.get(place))) {
        live.set(place, newKey());
      }
      if (key.isFull() && key.isIdle()) {
        judge.judge(key.key(), key.history());
      }
      if (callsOnce) {
        ended.complete(null);
      } else {
        later(choices.nextLong(2 * restNs), this::begin);
      }
    }

    @Override
    public String toString() {
      return caller.name() + (writes ? " writing " : " reading ") + live.get(place).key();
    }
  }
}
