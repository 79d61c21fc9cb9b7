package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Whether any of a node's workers refuses writes for want of room. It logs when that begins and
 * when it ends. Thread-safe.
 */
final class Refusals {
  private static final Logger LOG = LoggerFactory.getLogger(Store.class);

  /** A store at its limit fills and empties with every write, so warnings are this far apart. */
  private static final long QUIET_NS = SECONDS.toNanos(10);

  private final Map<RefusalWatch, Refusal> byWorker = new LinkedHashMap<>();
  private long quietUntilNs = Long.MIN_VALUE;
  private boolean warned;

  synchronized Optional<Refusal> current() {
    return byWorker.values().stream().findFirst();
  }

  /** A worker repeats this for as long as it refuses. */
  synchronized void report(RefusalWatch worker, Refusal refusal, long nowNs) {
    byWorker.put(worker, refusal);
    if (!warned && nowNs >= quietUntilNs) {
      warned = true;
      quietUntilNs = nowNs + QUIET_NS;
      LOG.warn("refusing writes: {}", refusal.reason());
    }
  }

  synchronized void withdraw(RefusalWatch worker) {
    byWorker.remove(worker);
    if (warned && byWorker.isEmpty()) {
      warned = false;
      LOG.info("there is room again, and writes are taken");
    }
  }
}
