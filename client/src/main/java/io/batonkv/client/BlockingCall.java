package io.batonkv.client;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.MappedReader;
import io.batonkv.transport.link.Spinner;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A blocking operation, which a thread takes from {@link BlockingCalls} and closes when it has the
 * result. A GET on shm needs no other thread. For the rest it runs the loop itself if it can, or
 * else spins for about a round trip and then parks. It cannot be interrupted, because until the
 * call is done the I/O thread may use the caller's arrays; the deadline bounds the wait, and the
 * interrupt is kept.
 *
 * <p>A virtual thread only parks. If it yielded while it had the loop, every other thread's calls
 * would wait until a carrier was free for it again.
 */
final class BlockingCall extends Submission implements AutoCloseable {
  private static final long SPIN_NS = MICROSECONDS.toNanos(20);

  final Spinner spinner = new Spinner();
  private final ClientDriver driver;
  private final MappedReader reader = new MappedReader();
  private final AtomicBoolean taken = new AtomicBoolean(true);
  private volatile boolean done;

  // Handed back and forth by the queue and by the flag above.
  /** Set while the call is with the session. */
  private @Nullable Thread waiter;

  private boolean mayBorrow;
  private boolean wantsValue;
  private @Nullable ByteBuffer into;
  private byte @Nullable [] value;
  private int length;
  private @Nullable Throwable thrown;

  /** Its maker has taken it. */
  BlockingCall(ClientDriver driver) {
    this.driver = driver;
  }

  boolean tryTake() {
    return taken.compareAndSet(false, true);
  }

  /** Runs the call as it has been set up, and returns it, or throws its failure. */
  Call run() {
    driver.refuseOwnThread();
    // Only the session can put the call behind those that this thread has not waited for.
    boolean ordered = driver.inFlight.mayHaveKeyOf(call);
    boolean mapped = !ordered && call.isGet() && reader.tryGet(driver.session(), call);
    if (!mapped) {
      Thread caller = Thread.currentThread();
      if (ordered) {
        call.orderWith(caller.getId());
      }
      done = false;
      waiter = caller;
      mayBorrow = !VirtualThreads.isVirtual(caller);
      driver.run(this);
      await();
    }
    driver.count(call, mapped);
    CallFailure failure = call.failure();
    if (failure != null) {
      throw BatonException.of(failure);
    }
    rethrow();
    return call;
  }

  /** Throws whatever the reading of the result threw. */
  private void rethrow() {
    if (thrown instanceof Error error) {
      throw error;
    }
    if (thrown instanceof RuntimeException exception) {
      exception.fillInStackTrace();
      throw exception;
    }
  }

  boolean isDone() {
    return done;
  }

  /** Whether its thread may run the client's loop. */
  boolean mayBorrow() {
    return mayBorrow;
  }

  byte @Nullable [] runForValue() {
    wantsValue = true;
    run();
    return value;
  }

  /** Answers a GET from a mapped region if it can, and then {@link #value} is the result. */
  boolean tryMapped() {
    wantsValue = true;
    if (!call.isGet()
        || driver.inFlight.mayHaveKeyOf(call)
        || !reader.tryGet(driver.session(), call)) {
      return false;
    }
    driver.count(call, /* mapped= */ true);
    rethrow();
    return true;
  }

  byte @Nullable [] value() {
    return value;
  }

  int runInto(ByteBuffer buffer) {
    into = buffer;
    run();
    return length;
  }

  @Override
  public void close() {
    // An error, such as a stack overflow, has thrown the caller out of its wait. The session may
    // still have the call, so no one must use it again.
    if (waiter != null) {
      return;
    }
    wantsValue = false;
    value = null;
    into = null;
    thrown = null;
    call.forgetValue();
    taken.setRelease(false);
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
    Thread caller = waiter;
    if (caller == null) {
      return;
    }
    driver.onBlockingCallDone(this);
    done = true;
    if (!caller.equals(Thread.currentThread())) {
      LockSupport.unpark(caller);
    }
  }

  private void await() {
    spinner.reset();
    while (mayBorrow && !done && spinner.spin(SPIN_NS)) {}
    boolean interrupted = false;
    while (!done) {
      LockSupport.park(this);
      interrupted |= Thread.interrupted();
    }
    waiter = null;
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
