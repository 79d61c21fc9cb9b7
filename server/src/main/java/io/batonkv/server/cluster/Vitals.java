package io.batonkv.server.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.server.log.Log;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Whether a node gets work done. Once a lease, the control loop takes the pulse of each worker, of
 * each log and of a member's own files. It counts rounds and not time, so a pause of the whole
 * process is blamed on no part of it.
 */
public final class Vitals {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  /** A busy disk may take a second or two over a sync. */
  private static final int ROUNDS_UNTIL_STALLED = 8;

  /** A disk whose every sync takes long shows a pulse now and then, but never twice in a row. */
  private static final int ROUNDS_UNTIL_WELL = 2;

  private static final class Part {
    final String complaint;
    final BooleanSupplier pulse;
    int missed;

    Part(String complaint, BooleanSupplier pulse) {
      this.complaint = complaint;
      this.pulse = pulse;
    }
  }

  /** Visits a worker, and looks at its log from there. */
  private static final class Visit {
    final Executor worker;
    final Log log;
    long committed;
    volatile boolean logMoves = true;
    volatile boolean underWay;

    Visit(Executor worker, Log log) {
      this.worker = worker;
      this.log = log;
    }

    /** Returns false if the worker has yet to run the last. */
    boolean begin() {
      if (underWay) {
        return false;
      }
      underWay = true;
      worker.execute(
          () -> {
            long before = committed;
            committed = log.committed();
            logMoves = committed > before || committed >= log.end();
            underWay = false;
          });
      return true;
    }
  }

  private final Loop loop;
  private final long roundNs;
  private final Timer round = new Timer(this::takePulses);
  private final List<Part> parts = new ArrayList<>();
  private int soundRounds;
  private volatile @Nullable String trouble;

  public Vitals(Loop loop, long leaseNs) {
    this.loop = loop;
    roundNs = leaseNs;
  }

  /** On the loop, as is all but {@link #trouble}. It ends with the loop. */
  public void start() {
    loop.schedule(round, loop.nowNs() + roundNs);
  }

  public void watchWorker(int index, Executor worker, Log log) {
    Visit visit = new Visit(worker, log);
    watch("worker " + index + " has done nothing", visit::begin);
    watch("the log of worker " + index + " has waited for a sync", () -> visit.logMoves);
  }

  /** {@code pulse} says whether the part has got anywhere since it was last asked, or is idle. */
  void watch(String complaint, BooleanSupplier pulse) {
    parts.add(new Part(complaint, pulse));
  }

  /** What is stalled, if anything is. */
  public Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  private void takePulses() {
    loop.schedule(round, loop.nowNs() + roundNs);
    soundRounds++;
    for (Part part : parts) {
      part.missed = part.pulse.getAsBoolean() ? 0 : part.missed + 1;
      soundRounds = part.missed == 0 ? soundRounds : 0;
      if (part.missed >= ROUNDS_UNTIL_STALLED && trouble == null) {
        trouble =
            part.complaint + " for over " + NANOSECONDS.toMillis(part.missed * roundNs) + " ms";
        LOG.warn("this node is stalled: {}. Others take its shards if they can", trouble);
      }
    }
    if (soundRounds == ROUNDS_UNTIL_WELL && trouble != null) {
      trouble = null;
      LOG.info("this node gets work done again");
    }
  }
}
