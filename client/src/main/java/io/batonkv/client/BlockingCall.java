package io.batonkv.client;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.batonkv.client.internal.session.Call;
import io.batonkv.client.internal.session.Failure;
import io.batonkv.client.internal.session.MappedReader;
import io.batonkv.transport.loop.Spinner;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A thread's one call, reused for all of its blocking operations. A GET on shm needs no other
 * thread. For the rest it runs the loop itself if it can, or else spins for about a round trip and
 * then parks. It cannot be interrupted, because until the call is done the I/O thread may use the
 * caller's arrays; the deadline bounds the wait, and the interrupt is kept.
 */
final class BlockingCall extends Submission {
  private static final ThreadLocal<BlockingCall> OWN = ThreadLocal.withInitial(BlockingCall::new);
  private static final long SPIN_NS = MICROSECONDS.toNanos(20);

  final Spinner spinner = new Spinner();
  private final Thread thread = Thread.currentThread();
  private final MappedReader reader = new MappedReader();
  private volatile boolean done;

  // Handed back and forth by the queue and by the flag above.
  /** Set while the call is with a session. */
  private @Nullable Driver runningOn;

  private boolean wantsValue;
  private @Nullable ByteBuffer into;
  private byte @Nullable [] value;
  private int length;
  private @Nullable Throwable thrown;

  static BlockingCall ofThisThread() {
    return OWN.get();
  }

  /** Runs the call as it has been set up, and returns it, or throws its failure. */
  Call run(Driver driver) {
    driver.refuseOwnThread();
    thrown = null;
    boolean mapped = call.isGet() && reader.tryGet(driver.session(), call);
    if (!mapped) {
      done = false;
      runningOn = driver;
      driver.run(this);
      await();
    }
    driver.count(call, mapped);
    Failure failure = call.failure();
    if (failure != null) {
      throw BatonException.of(failure);
    }
    if (thrown instanceof Error error) {
      throw error;
    }
    if (thrown instanceof RuntimeException exception) {
      exception.fillInStackTrace();
      throw exception;
    }
    return call;
  }

  boolean isDone() {
    return done;
  }

  byte @Nullable [] runForValue(Driver driver) {
    wantsValue = true;
    try {
      run(driver);

      return value;
    } finally {
      wantsValue = false;
      value = null;
    }
  }

  int runInto(Driver driver, ByteBuffer buffer) {
    into = buffer;
    try {
      run(driver);
      return length;
    } finally {
      into = null;
    }
  }

  @Override
  void onDone(Call finished) {
    try {
      if (into != null) {
        length = Calls.valueInto(finished, into);
      } else if (wantsValue) {
        value = Calls.value(finished);
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      thrown = e;
    } finally {
      release();
    }
  }

  private void release() {
    Driver driver = runningOn;
    if (driver == null) {
      return;
    }
    runningOn = null;
    driver.onBlockingCallDone();
    done = true;
    if (!thread.equals(Thread.currentThread())) {
      LockSupport.unpark(thread);
    }
  }

  private void await() {
    spinner.reset();
    while (!done && spinner.spin() < SPIN_NS) {}
    boolean interrupted = false;
    while (!done) {
      LockSupport.park(this);
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      thread.interrupt();
    }
  }
}
