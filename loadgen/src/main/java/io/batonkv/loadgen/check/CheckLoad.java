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
 * <p>A host has a loop of reads and a loop of writes for each key, with one call in flight on each.
 * So a host that is cut off from most nodes goes on reading from those that it can reach, however
 * many of its writes hang. That is how a stale read comes to be seen.
 */
final class CheckLoad implements AutoCloseable {
  /** There is one key that is used as a lock for this many that are busy. */
  private static final int BUSY_KEYS_PER_LOCK = 4;

  private final CheckLog checkLog;
  private final Judge judge;
  private final CheckSettings settings;
  private final int busyKeys;
  private final SplittableRandom random;
  private final List<CallLoop> loops = new ArrayList<>();
  private final List<CallLoop> oneOffLoops = new CopyOnWriteArrayList<>();
  private final List<LiveKey> live = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "baton-check-load"));
  private int keysMade;
  private volatile boolean stopping;
  private volatile BiConsumer<CheckKey, HistoryOperation> observer = (key, operation) -> {};

  CheckLoad(
      int busyKeys,
      CheckSettings settings,
      SplittableRandom random,
      Judge judge,
      CheckLog checkLog) {
    this.checkLog = checkLog;
    this.judge = judge;
    this.random = random;
    this.settings = settings;
    this.busyKeys = busyKeys;
    for (int slot = 0; slot < busyKeys + busyKeys / BUSY_KEYS_PER_LOCK; slot++) {
      live.add(newKey(slot < busyKeys ? WriteMix.BUSY : WriteMix.LOCK));
    }
  }

  void addClients(KeyCaller reader, KeyCaller writer) {
    for (int slot = 0; slot < live.size(); slot++) {
      addReader(reader, slot);
      loops.add(new CallLoop(writer, slot, true, false, random.split()));
    }
  }

  void addReader(KeyCaller recorder, int slot) {
    loops.add(new CallLoop(recorder, slot, false, false, random.split()));
  }

  void start() {
    loops.forEach(loop -> later(0, loop::begin));
  }

  /** Has a short-lived client read every key and write one. Any thread may call it. */
  synchronized CompletableFuture<Void> callOnce(KeyCaller recorder) {
    List<CallLoop> own = new ArrayList<>();
    for (int slot = 0; slot < live.size(); slot++) {
      own.add(new CallLoop(recorder, slot, false, true, random.split()));
    }
    own.add(new CallLoop(recorder, random.nextInt(live.size()), true, true, random.split()));
    oneOffLoops.addAll(own);
    own.forEach(loop -> later(0, loop::begin));
    return CompletableFuture.allOf(
            own.stream().map(loop -> loop.ended).toArray(CompletableFuture<?>[]::new))
        .thenRun(() -> oneOffLoops.removeAll(own));
  }

  List<CheckKey> keys() {
    return live.stream().map(LiveKey::key).toList();
  }

  /** The observer sees each operation as it ends, on the load's thread. */
  void observe(BiConsumer<CheckKey, HistoryOperation> observer) {
    this.observer = observer;
  }

  /** How many calls the loops would make in that time, if each were answered at once. */
  long mostCallsIn(long timeNs) {
    return loops.stream().mapToLong(loop -> timeNs / loop.pauseNs()).sum();
  }

  /** Waits until every loop has had an answer to a call that began after now. */
  void awaitAnswers(String fromWhom) throws CheckFailure, IOException, InterruptedException {
    long nowNs = checkLog.nowNs();
    checkLog.await(
        () -> loops.stream().allMatch(loop -> loop.answeredStartNs > nowNs),
        () ->
            fromWhom
                + " has not answered "
                + loops.stream()
                    .filter(loop -> loop.answeredStartNs <= nowNs)
                    .map(CallLoop::toString)
                    .collect(Collectors.joining(", ")));
  }

  /** Waits until every loop has had an answer, and every key has been changed. */
  void awaitService(String byWhom) throws CheckFailure, IOException, InterruptedException {
    long nowNs = checkLog.nowNs();
    awaitAnswers(byWhom);
    checkLog.await(() -> writesEveryKeySince(nowNs), () -> byWhom + " has not written every key.");
  }

  /** Whether every busy key has been changed by a write that began after then. */
  boolean writesEveryKeySince(long sinceNs) {
    return loops.stream()
            .filter(loop -> loop.writes && loop.slot < busyKeys && loop.succeededStartNs > sinceNs)
            .map(loop -> loop.slot)
            .distinct()
            .count()
        == busyKeys;
  }

  /** Lets the calls in flight end, and has the keys that are in use judged. */
  void finish(Duration waitLimit) throws InterruptedException {
    stopping = true;
    long endNs = checkLog.nowNs() + waitLimit.toNanos();
    while (!Stream.concat(loops.stream(), oneOffLoops.stream())
        .allMatch(loop -> loop.ended.isDone())) {
      if (checkLog.nowNs() > endNs) {
        checkLog.fail("A call has outlasted its time-out, and so the last keys are not judged.");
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

  private LiveKey newKey(WriteMix mix) {
    return new LiveKey(new CheckKey(keysMade++), mix, checkLog.nowNs());
  }

  private void later(long delayNs, Runnable step) {
    Runnable guarded =
        () -> {
          try {
            step.run();
          } catch (RuntimeException | OutOfMemoryError e) {
            checkLog.fail("The check itself broke: " + e);
          }
        };
    var unused = thread.schedule(guarded, delayNs, NANOSECONDS);
  }

  private final class CallLoop {
    private final KeyCaller recorder;
    private final int slot;
    private final boolean writes;
    private final boolean callsOnce;
    private final SplittableRandom choices;
    final CompletableFuture<Void> ended = new CompletableFuture<>();
    volatile long answeredStartNs;
    volatile long succeededStartNs;

    CallLoop(
        KeyCaller recorder, int slot, boolean writes, boolean callsOnce, SplittableRandom choices) {
      this.recorder = recorder;
      this.slot = slot;
      this.writes = writes;
      this.callsOnce = callsOnce;
      this.choices = choices;
    }

    long pauseNs() {
      return settings.leases(live.get(slot).mix().pauseLeases).toNanos();
    }

    void begin() {
      if (stopping) {
        ended.complete(null);
        return;
      }
      LiveKey key = live.get(slot);
      ObservedRequest request = writes ? key.beginWrite(choices, settings) : key.beginRead();
      var unused = recorder.call(key.key(), request).thenAccept(op -> later(0, () -> end(key, op)));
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
      if (key.isFull() && key.equals(live.get(slot))) {
        live.set(slot, newKey(key.mix()));
      }
      if (key.isFull() && key.isIdle()) {
        judge.judge(key.key(), key.history());
      }
      if (callsOnce) {
        ended.complete(null);
      } else {
        later(choices.nextLong(2 * pauseNs()), this::begin);
      }
    }

    @Override
    public String toString() {
      return recorder.name() + (writes ? " writing " : " reading ") + live.get(slot).key();
    }
  }
}
