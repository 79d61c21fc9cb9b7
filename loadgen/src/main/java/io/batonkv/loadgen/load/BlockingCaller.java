package io.batonkv.loadgen.load;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.client.Transaction;
import io.batonkv.transport.link.Threads;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One client as an application would be: a thread of its own that calls the public API and waits.
 *
 * <p>The clock is read once for each operation, whose latency therefore runs from the end of the
 * one before, or of the pause after it, and includes choosing its key and making its value.
 */
public final class BlockingCaller implements AutoCloseable {
  /** Calls to a closed or full node fail at once, and would be repeated as fast as they fail. */
  private static final long REST_AFTER_FAILURE_NS = TimeUnit.MILLISECONDS.toNanos(10);

  private static final long NO_KEY = -1;

  private final BatonClient client;
  private final Experiment experiment;
  private final Plan plan;
  private final String name;
  private final @Nullable Verifier verifier;
  private final SplittableRandom random;
  private final LongUnaryOperator chooser;
  private final DriverCounts counts = new DriverCounts(1);
  private final ByteBuffer keyBytes = ByteBuffer.allocate(Keys.BYTES);
  private final ByteBuffer written;
  private final ByteBuffer read;
  private final Transfer transfer;
  private final AtomicLong finished = new AtomicLong();
  private final AtomicLong faults = new AtomicLong();
  private volatile boolean stopped;
  private boolean measuring;

  /** Reads choose only keys below the first that may be absent, so it is inserted again first. */
  private long failedInsert = NO_KEY;

  /** Closing this closes the client. */
  public BlockingCaller(BatonClient client, Experiment experiment, DriverShare share) {
    this.client = client;
    this.experiment = experiment;
    name = "baton-caller-" + share.index();
    plan = experiment.plan;
    verifier = experiment.verifier;
    random = share.random(plan.seed());
    chooser = plan.distribution().chooser(plan.keys(), random);
    written = ByteBuffer.allocate(plan.valueBytes());
    read = ByteBuffer.allocate(plan.valueBytes());
    transfer = new Transfer(plan.mix().hasTransfers() ? plan.valueBytes() : 0);
  }

  /** Warms up and measures, on a new thread. */
  public CompletableFuture<DriverCounts> measure() {
    return CompletableFuture.supplyAsync(this::run, work -> Threads.daemon(name, work).start());
  }

  private DriverCounts run() {
    long nowNs = System.nanoTime();
    long startNs = nowNs;
    long measuredFromNs = nowNs;
    boolean more = true;
    // One loop for both stages, so that the code that is measured is the code that was warmed.
    while (more && !stopped) {
      if (!measuring) {
        measuredFromNs = nowNs;
        measuring = nowNs - startNs >= plan.warmupNs();
      }
      boolean succeeded = operate();
      long beganNs = nowNs;
      nowNs = System.nanoTime();
      if (measuring) {
        more = count(succeeded, nowNs - beganNs) && nowNs - measuredFromNs < plan.durationNs();
      }
      if (plan.thinkNs() > 0) {
        LockSupport.parkNanos(plan.thinkNs());
        nowNs = System.nanoTime();
      }
    }
    counts.elapsedNs = nowNs - measuredFromNs;
    return counts;
  }

  /** Any thread may call this, and the two below. */
  @Override
  public void close() {
    stopped = true;
    client.close();
  }

  /** Operations that have succeeded, warm-up included. */
  public long operations() {
    return finished.getOpaque();
  }

  public long faults() {
    return faults.get();
  }

  /** Returns whether the plan has more operations. */
  private boolean count(boolean succeeded, long latencyNs) {
    long left = experiment.takeOperation();
    if (succeeded && left >= 0) {
      counts.opsByClient[0]++;
      counts.latencyNs.recordValue(latencyNs);
    }
    return left > 0;
  }

  private boolean operate() {
    OperationKind operation = plan.mix().next(random);
    try {
      if (operation == OperationKind.INSERT) {
        insert();
      } else if (operation == OperationKind.TRANSFER) {
        transfer.choose(chooser, plan.keys(), random);
        client.transact(this::move);
      } else if (operation == OperationKind.RANGE) {
        range(chooser.applyAsLong(experiment.keys.existing()));
      } else {
        long key = chooser.applyAsLong(experiment.keys.existing());
        Keys.write(key, keyBytes);
        if (operation != OperationKind.UPDATE) {
          get(key);
        }
        if (operation != OperationKind.READ) {
          put(key);
        }
      }
    } catch (BatonException | NoSuchElementException e) {
      counts.addError(String.valueOf(e.getMessage()));
      faults.incrementAndGet();
      LockSupport.parkNanos(REST_AFTER_FAILURE_NS);
      return false;
    }
    finished.setOpaque(finished.getPlain() + 1);
    return true;
  }

  private Transfer move(Transaction transaction) {
    List<byte @Nullable []> values =
        transaction.multiGet(List.of(transfer.from.key, transfer.to.key));
    for (int i = 0; i < values.size(); i++) {
      Transfer.Account account = transfer.accounts.get(i);
      if (!account.accept(values.get(i))) {
        throw new NoSuchElementException(account.complaint());
      }
      transaction.put(account.key, account.newValue);
    }
    return transfer;
  }

  private void range(long firstKey) {
    LoadRange range = new LoadRange(experiment, firstKey, plan.mix().nextRangeLength(random));
    for (Entry entry : client.range(KeyRange.of(range.from, LoadRange.END).limit(range.limit))) {
      range.onEntry(entry.key(), entry.value());
    }
    note(range.problem());
  }

  private void insert() {
    long key = failedInsert == NO_KEY ? experiment.keys.claim() : failedInsert;
    failedInsert = key;
    Keys.write(key, keyBytes);
    put(key);
    failedInsert = NO_KEY;
    experiment.keys.acknowledge(key);
  }

  private void get(long key) {
    int length = client.get(keyBytes.array(), read.clear());
    if (measuring) {
      counts.gets++;
      counts.misses += length < 0 ? 1 : 0;
    }
    if (verifier != null) {
      note(length < 0 ? Verifier.missing(key) : verifier.checkValue(key, read, 0, length));
    }
  }

  private void put(long key) {
    VerifiableValues.write(key, random.nextLong(), written, plan.valueBytes());
    long floor = verifier == null ? 0 : verifier.floor(key);
    long version = client.put(keyBytes.array(), written.array());
    if (verifier != null) {
      note(verifier.checkWrite(key, floor, version));
    }
  }

  private void note(@Nullable String problem) {
    if (problem != null) {
      counts.addVerifyFailure(problem);
      faults.incrementAndGet();
    }
  }
}
