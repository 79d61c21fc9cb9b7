package io.batonkv.server.crash;

import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.UnavailableException;
import io.batonkv.transport.link.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * Writers and readers whose clients live through every restart of a node. Two clients outwait any
 * restart, so none of their calls may fail. A third gives up, which leaves unknown outcomes.
 */
final class Traffic implements AutoCloseable {
  private static final Duration HASTY = Duration.ofMillis(400);
  private static final long PAUSE_NS = 1_000_000;

  private final AcknowledgedWrites ledger = new AcknowledgedWrites();
  private final List<BatonClient> clients = new ArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  private final AtomicReference<Throwable> fault = new AtomicReference<>();
  private final AtomicLong writes = new AtomicLong();
  private final AtomicLong reads = new AtomicLong();
  private final AtomicLong unknownOutcomes = new AtomicLong();
  private volatile boolean writing;
  private volatile boolean closed;

  /** The node must be ready. Writes wait for {@link #auditAndWrite}. */
  Traffic(KillableNode node, SplittableRandom random) throws Exception {
    for (int i = 0; i < 2; i++) {
      BatonClient client = node.connect(KillableNode.PATIENCE);
      clients.add(client);
      addWriter(client, random.split(), false);
      addWriter(client, random.split(), false);
      addReader(client, random.split());
    }
    Rig.eventually("a hasty client's link", () -> addHasty(node, random));
    threads.forEach(Thread::start);
  }

  /**
   * Calls in flight go on, but no write begins until the next audit, where it could cover up one
   * that was lost.
   */
  void holdWrites() {
    writing = false;
  }

  void audit() {
    ledger.audit(clients.get(0));
    check();
  }

  void auditAndWrite() {
    audit();
    writing = true;
  }

  /** Returns once so many more writes have been acknowledged. */
  void awaitWrites(KillableNode node, int count) throws Exception {
    long target = writes.get() + count;
    node.await(
        "written to",
        () -> {
          check();
          return writes.get() >= target;
        });
  }

  /** Throws the first fault that a thread has found. */
  void check() {
    Throwable first = fault.get();
    if (first != null) {
      throw new AssertionError(first.getMessage(), first);
    }
  }

  @Override
  public String toString() {
    return "%d writes acknowledged, %d of unknown outcome, %d reads"
        .formatted(writes.get(), unknownOutcomes.get(), reads.get());
  }

  @Override
  public void close() throws InterruptedException {
    closed = true;
    clients.forEach(BatonClient::close);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  /** On a busy machine, even connecting may take longer than this client allows. */
  private boolean addHasty(KillableNode node, SplittableRandom random) {
    try {
      BatonClient client = node.connect(HASTY);
      clients.add(client);
      addWriter(client, random.split(), true);
      return true;
    } catch (UnavailableException e) {
      return false;
    }
  }

  private void addWriter(BatonClient client, SplittableRandom random, boolean mayTimeOut) {
    Writer writer = new Writer(ledger, client, random);
    addThread(
        () -> {
          if (!writing) {
            LockSupport.parkNanos(PAUSE_NS);
            return;
          }
          try {
            writer.writeOne();
            writes.incrementAndGet();
          } catch (OutcomeUnknownException | UnavailableException e) {
            if (!mayTimeOut) {
              throw e;
            }
            unknownOutcomes.addAndGet(e instanceof OutcomeUnknownException ? 1 : 0);
          }
        });
  }

  private void addReader(BatonClient client, SplittableRandom random) {
    List<ExpectedValue> keys = ledger.keys();
    addThread(
        () -> {
          AcknowledgedWrites.read(client, keys.get(random.nextInt(keys.size())));
          reads.incrementAndGet();
        });
  }

  private void addThread(Runnable step) {
    Thread thread =
        new Thread(
            () -> {
              while (!closed) {
                step.run();
              }
            });
    thread.setUncaughtExceptionHandler((dead, thrown) -> fault.compareAndSet(null, thrown));
    threads.add(thread);
  }
}
