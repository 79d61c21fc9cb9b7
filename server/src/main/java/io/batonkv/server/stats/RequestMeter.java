package io.batonkv.server.stats;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.link.Loop;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Times one worker's requests.
 *
 * <p>Two readings of the clock would add a fifth to a small request. So a busy worker times a
 * random sample of those, each of which counts for the ones before it, and an idle worker times
 * all. Nothing slow escapes: the loop's own reading in each pass finds every write that has waited
 * too long, and every pass that has kept its reads waiting.
 */
public final class RequestMeter {
  /** As the arrival of a request that has not waited, whose time need seldom be looked up. */
  public static final long THIS_PASS = Long.MIN_VALUE;

  /** Samples are kept about this far apart, since each runs code that has left the cache. */
  private static final long SAMPLE_GAP_NS = MILLISECONDS.toNanos(1);

  private static final int MAX_STRIDE = 4096;

  /** With no sample for so long, the worker is not busy, and the next request is one. */
  private static final long IDLE_NS = MILLISECONDS.toNanos(50);

  /** A sample that took longer was probably interrupted, and those that it stands for were not. */
  private static final long MAX_TYPICAL_NS = MICROSECONDS.toNanos(5);

  /** Shorter passes are so common that they would push all else out of the slow log. */
  private static final long MIN_PAUSE_NS = MILLISECONDS.toNanos(1);

  private static final ByteBuffer NO_KEY = ByteBuffer.allocate(0);

  private final Loop loop;
  private final NodeStats stats;
  private final long slowNs;
  private final SlowLog slowLog = new SlowLog();
  private final SplittableRandom random = new SplittableRandom(0);

  /** Of the request that is being carried out. */
  private final RequestTimer current = new RequestTimer();

  private long beganNs;
  private long sampledAtNs;
  private int stride = 1;
  private int unsampled;
  private int sampleAt = 1;
  private long pausedAtNs;

  public RequestMeter(Loop loop, NodeStats stats) {
    this.loop = loop;
    this.stats = stats;
    slowNs = stats.slowNs;
    stats.slowLogs().add(slowLog);
  }

  /** Whether it is one that users ask for, and that is answered as soon as it can be. */
  public static boolean isTimed(Operation operation) {
    return operation.isWrite() || operation == Operation.GET || operation.readsShards();
  }

  /** The time of an arrival that may be {@link #THIS_PASS}. */
  public static long resolve(long arrivedNs, Loop loop) {
    return arrivedNs == THIS_PASS ? loop.recentNs() : arrivedNs;
  }

  public NodeStats stats() {
    return stats;
  }

  /** Once in each pass of the loop. */
  public void poll() {
    long passEndNs = loop.passEndNs();
    if (loop.passNs() >= Math.max(slowNs, MIN_PAUSE_NS) && passEndNs != pausedAtNs) {
      pausedAtNs = passEndNs;
      slowLog.addPause(passEndNs, loop.passNs());
    }
    if (sampleAt > 1 && passEndNs - sampledAtNs > IDLE_NS) {
      stride = 1;
      sampleAt = 1;
    }
  }

  /** The store is about to be given a request. Returns whether {@link #end} must follow. */
  public boolean begin(Request request, String client, long arrivedNs) {
    Operation operation = request.operation();
    if (++unsampled < sampleAt) {
      if (operation == Operation.GET) {
        return false;
      }
      if (operation.isWrite()) {
        describe(current, operation, client, resolve(arrivedNs, loop), 0);
        return false;
      }
    }
    beginTimed(operation, client, resolve(arrivedNs, loop));
    return true;
  }

  private void beginTimed(Operation operation, String client, long arrivedNs) {
    boolean sampled = operation == Operation.GET || operation.isWrite();
    unsampled -= sampled ? 0 : 1;
    beganNs = loop.nowNs();
    describe(current, operation, client, arrivedNs, sampled ? takeSample() : 1);
  }

  /**
   * The store has taken the request, and has answered it unless it is a write. Returns the time of
   * the work, with that of the requests for which it stands.
   */
  public long end(Request request) {
    long nowNs = loop.nowNs();
    if (!current.operation.isWrite() && isTimed(current.operation)) {
      record(current, nowNs, request.buffer(), request.keyOffset(), request.keyLength());
    }
    long workNs = nowNs - beganNs;
    return workNs + (current.weight - 1) * Math.min(workNs, MAX_TYPICAL_NS);
  }

  /** The write that is being carried out will be answered later. */
  public void postpone(RequestTimer write) {
    describe(write, current.operation, current.client, current.arrivedNs, current.weight);
  }

  /** Whether a write that was postponed is a sample, or is slow by now. */
  public boolean wants(RequestTimer write) {
    return write.weight > 0 || loop.recentNs() - write.arrivedNs >= slowNs;
  }

  /** A write that it {@link #wants} is about to be answered. */
  public void finish(RequestTimer write, @Nullable Item key) {
    long nowNs = loop.nowNs();
    // A write that was logged in this very pass has waited for no other copy.
    write.loggedNs = write.loggedNs == loop.recentNs() ? nowNs : write.loggedNs;
    if (key == null) {
      record(write, nowNs, NO_KEY, 0, 0);
    } else {
      record(write, nowNs, key.keyBuffer(), key.keyOffset(), key.keyLength());
    }
  }

  /** Chooses the next sample, and returns the weight of this one. */
  private int takeSample() {
    int weight = unsampled;
    boolean early = beganNs - sampledAtNs < SAMPLE_GAP_NS;
    stride = early ? Math.min(2 * stride, MAX_STRIDE) : Math.max(1, stride / 2);
    sampledAtNs = beganNs;
    sampleAt = random.nextInt(1, 2 * stride);
    unsampled = 0;
    return weight;
  }

  private void record(RequestTimer request, long nowNs, ByteBuffer key, int offset, int length) {
    long timeNs = nowNs - request.arrivedNs;
    boolean slow = timeNs >= slowNs;
    if (slow) {
      slowLog.addRequest(request, nowNs, key, offset, length);
    }
    // Every slow write comes here, so it stands only for itself.
    int weight = slow && request.operation.isWrite() ? 1 : request.weight;
    stats.latency(request.operation).record(timeNs, weight);
  }

  private static void describe(
      RequestTimer timer, Operation operation, String client, long arrivedNs, int weight) {
    timer.operation = operation;
    timer.client = client;
    timer.arrivedNs = arrivedNs;

    timer.weight = weight;
  }
}
