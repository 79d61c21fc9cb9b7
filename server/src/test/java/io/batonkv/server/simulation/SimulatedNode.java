package io.batonkv.server.simulation;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.Log;
import io.batonkv.server.persist.DataDirectory;
import io.batonkv.server.persist.DataSettings;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.persist.JournalSettings;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * A node's directory, journals and stores, wired as a real node wires them, on {@link
 * VirtualRunner}s. Closing it without a {@link #stop} is the death of its process.
 */
public final class SimulatedNode implements AutoCloseable {
  public static final Duration LEASE = Duration.ofMillis(500);

  private static final String WORKER = "worker";
  private static final String SNAPSHOT = "snapshot";
  private static final int MAX_PASSES = 100_000;

  /** The flags. */
  public record Settings(int workers, long maxData, Fsync fsync, long snapshotAfter) {}

  private record Member(
      Store store, Journal journal, VirtualRunner thread, Queue<BooleanSupplier> inbox) {}

  private final VirtualClock clock;
  private final Capacity capacity;
  private final DataDirectory directory;
  private final List<Member> members = new ArrayList<>();
  private final List<VirtualRunner> threads = new ArrayList<>();

  /** Recovers the data. */
  public SimulatedNode(Disk disk, Settings settings, VirtualClock clock, long newId)
      throws IOException {
    this.clock = clock;
    capacity = new Capacity(settings.maxData);
    JournalSettings journal = new JournalSettings(settings.fsync, settings.snapshotAfter);
    directory =
        DataDirectory.open(
            disk,
            new DataSettings(
                Tables.region(1 << 20, settings.workers, newId),
                capacity,
                journal,
                newId,
                clock.wallMs(),
                Runnable::run));
  }

  public DataDirectory directory() {
    return directory;
  }

  public Capacity capacity() {
    return capacity;
  }

  public Map<String, Value> values() {
    return Value.allOf(directory.contents());
  }

  public long snapshotsTaken() {
    return members.stream().mapToLong(member -> member.journal.snapshotsTaken()).sum();
  }

  public void serve() throws IOException {
    serve((worker, log) -> log);
  }

  /** {@code tap} may put something between each worker's store and its log. */
  public void serve(BiFunction<Integer, Log, Log> tap) throws IOException {
    directory.beginServing(LEASE);
    List<WorkerState> contents = directory.contents();
    StoreSettings shared =
        new StoreSettings(contents.size(), capacity, LEASE.toNanos(), clock::wallMs);
    for (int i = 0; i < contents.size(); i++) {
      Loop loop = new Loop(clock::nowNs);
      VirtualRunner thread = newThread(WORKER);
      Journal journal = directory.journal(new Journal.Owner(loop, thread::wake, this::newThread));
      Log log = tap.apply(i, journal.log());
      Store store = new Store(loop, i, contents.get(i), log, shared, new WorkerCounters());
      Member member = new Member(store, journal, thread, new ArrayDeque<>());
      members.add(member);
      store.connect(other -> members.get(other).store(), thread::wake);
      journal.start(store);
      thread.start(() -> pass(loop, member));
    }
  }

  /** Runs an action in the next pass of the worker that owns the command's key. */
  public void onOwnerOf(SimulatedCommand command, Consumer<Store> action) {
    offerTo(
        command,
        store -> {
          action.accept(store);
          return true;
        });
  }

  /** As {@link #onOwnerOf}, and again whenever the store has room, until it returns true. */
  public void offerTo(SimulatedCommand command, Predicate<Store> action) {
    Member owner = members.get(command.ownerAmong(members.size()));
    owner.inbox.add(() -> action.test(owner.store));
    owner.thread.wake();
  }

  /** Runs the node until no request waits for room, and it is quiet. */
  public void settle() {
    runFor(0);
    for (int ms = 0; members.stream().anyMatch(member -> !member.inbox.isEmpty()); ms++) {
      assertTrue(ms < MAX_PASSES, "a request waits for ever");
      runFor(MILLISECONDS.toNanos(1));
    }
  }

  /** Runs the node until it has answered and is quiet. */
  public SimulatedCommand.Answer call(SimulatedCommand command) {
    List<SimulatedCommand.Answer> answers = new ArrayList<>();
    offerTo(command, store -> command.offer(store, answers::add));
    settle();
    assertEquals(1, answers.size(), "answers");
    return answers.get(0);
  }

  /** Gives one call to each thread that is due and chosen. It may be called from inside another. */
  public void step(BooleanSupplier chosen) {
    for (VirtualRunner thread : threads) {
      // Snapshot threads share a monitor, which would not keep them apart on one thread.
      boolean blocked =
          thread.job.equals(SNAPSHOT)
              && threads.stream()
                  .anyMatch(other -> other.job.equals(SNAPSHOT) && other.isRunning());
      if (!blocked && chosen.getAsBoolean()) {
        thread.runIfDue();
      }
    }
  }

  /** Lets time pass, with every thread on time. */
  public void runFor(long ns) {
    long endNs = clock.nowNs() + ns;
    for (int passes = 0; nextDueNs() <= endNs; passes++) {
      assertTrue(passes < MAX_PASSES, "the node never falls quiet");
      clock.advance(Math.max(0, nextDueNs() - clock.nowNs()));
      step(() -> true);
    }
    clock.advance(Math.max(0, endNs - clock.nowNs()));
  }

  /** What ended one of its threads, after which it should be stopped; or null. */
  public Exception failure() {
    return threads.stream()
        .map(VirtualRunner::failure)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  public void stop() throws IOException {
    members.forEach(member -> member.thread.stop());
    boolean intact = members.stream().allMatch(member -> member.thread.failure() == null);
    directory.stop(intact);
  }

  @Override
  public void close() {
    directory.contents().forEach(WorkerState::close);
  }

  private long nextDueNs() {
    return threads.stream().mapToLong(VirtualRunner::dueAtNs).min().orElseThrow();
  }

  private VirtualRunner newThread(String job) {
    VirtualRunner thread = new VirtualRunner(job, clock);
    threads.add(thread);
    return thread;
  }

  private static long pass(Loop loop, Member member) {
    int work = 0;
    for (; !member.inbox.isEmpty() && member.store.hasRoom(); work++) {
      if (member.inbox.element().getAsBoolean()) {
        member.inbox.remove();
      }
    }
    work += member.store.poll() + member.journal.poll() + loop.doWork();
    return work > 0 ? 0 : loop.nextDeadlineNs() - loop.nowNs();
  }
}
