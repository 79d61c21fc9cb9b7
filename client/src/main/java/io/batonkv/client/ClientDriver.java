package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Route;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.LoopLoan;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.schedule.Sender;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A client's I/O thread and session, and the queue by which other threads reach them. */
final class ClientDriver implements Poller {
  private static final int REMEMBERED_PLACES = 65_536;

  /** After so many blocking calls in a row that met no other, their callers are lent the loop. */
  private static final int LONE_CALLS = 8;

  static final CallFailure CLOSED =
      new CallFailure(CallFailure.Kind.UNAVAILABLE, "the client was closed");

  /** Lies on top of the queue once the loop has ended, and lets nothing be pushed. */
  private static final Submission END =
      new Submission() {
        @Override
        void onDone(Call done) {}
      };

  final CallbackPool callbacks = new CallbackPool();
  final InFlight inFlight;

  private final LoopThread thread = new LoopThread("baton-client");
  private final LoopLoan loan = thread.loan();
  private final Dialer dialer;
  private final Session session;
  private final Duration timeout;
  private final Deferred flushCallbacks = new Deferred(callbacks::flush);
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();

  /**
   * Completed by the thread that calls {@link #close}, since its dependents are not Baton's code.
   */
  private final CompletableFuture<Boolean> closing = new CompletableFuture<>();

  /** A stack, newest first, that the I/O thread takes whole. */
  private final AtomicReference<@Nullable Submission> submitted = new AtomicReference<>();

  /** The rest of the batch in hand, kept here so that it is failed too if the thread dies. */
  private @Nullable Submission taken;

  private final BooleanSupplier idle = this::isIdle;
  private int loneCalls;
  private volatile @Nullable CallCounts counts;

  ClientDriver(List<InetSocketAddress> nodes, DialSettings settings) {
    timeout = settings.timeout();
    inFlight = new InFlight(timeout);
    dialer = new Dialer(thread, settings);
    session =
        new Session(
            ClusterView.of(thread.loop(), nodes, dialer),
            new SessionSettings(timeout, REMEMBERED_PLACES, new Sender()),
            SessionIdentity.fresh(thread.loop()));
  }

  /** Returns once there is a link. Otherwise closes the driver and throws. */
  void connect() {
    CompletableFuture<Optional<CallFailure>> outcome = new CompletableFuture<>();
    thread.execute(
        () -> {
          thread.add(this);
          session.connect(failure -> outcome.complete(Optional.ofNullable(failure)));
        });
    Runnable onEnded =
        () -> {
          outcome.complete(Optional.of(CLOSED));
          release();
        };
    AsyncSteps.whenDone(thread.ended(), none -> onEnded.run(), failure -> onEnded.run());
    Optional<CallFailure> failure = outcome.join();
    if (failure.isPresent()) {
      close();
      throw BatonException.of(failure.get());
    }
  }

  Route route() {
    return session.route();
  }

  Duration timeout() {
    return timeout;
  }

  Session session() {
    return session;
  }

  /** Puts a question to the session on its loop, and waits for the answer. */
  <T> T ask(Function<Session, T> question) {
    CompletableFuture<T> answer = new CompletableFuture<>();
    thread.await(() -> answer.complete(question.apply(session)));
    return answer.join();
  }

  CallCounts startCounting() {
    return ask(
        own -> {
          CallCounts started = counts;
          if (started == null) {
            started = new CallCounts(own.counters());
            counts = started;
          }
          return started;
        });
  }

  /** {@code mapped} says that the caller answered it from a mapped region. */
  void count(Call ended, boolean mapped) {
    CallCounts counts = this.counts;
    if (counts != null) {
      counts.onEnded(ended, mapped);
    }
  }

  /** Counts a call that came after the close. */
  void countRefusal() {
    CallCounts counts = this.counts;
    if (counts != null) {
      counts.sessionCalls.increment();
      counts.failures.increment();
    }
  }

  /** Runs the action as the client closes, or now if it has. */
  void whenClosed(Runnable action) {
    AsyncSteps.whenDone(closing, done -> action.run(), failure -> action.run());
  }

  /** Starts a blocking call, and if the loop is on offer, runs that until the call is done. */
  void run(BlockingCall blocking) {
    if (!blocking.mayBorrow()
        || Thread.currentThread().isInterrupted()
        || !loan.take(blocking.spinner)) {
      if (!submit(blocking)) {
        blocking.call.fail(CLOSED);
      }
      return;
    }
    try {
      session.submit(blocking.call);
      while (!blocking.isDone() && loan.step()) {}
      boolean unfinished = !session.isIdle();
      loneCalls = unfinished ? 0 : loneCalls;
      loan.giveBack(unfinished);
    } catch (Throwable e) {
      loan.abandon(e);
      // The call may have been between two lists, where the loop's end does not find it.
      released.join();
      if (!blocking.isDone()) {
        blocking.call.fail(
            blocking.call.isGet() ? CLOSED : CallFailure.outcomeUnknown(CLOSED.message()));
      }
    }
  }

  /** Called on the loop as a blocking call ends, before its caller can know. */
  void onBlockingCallDone(BlockingCall blocking) {
    if (thread.isCurrent() && !loan.isHeldByCurrentThread()) {
      loneCalls = blocking.mayBorrow() && isIdle() ? Math.min(loneCalls + 1, LONE_CALLS) : 0;
      if (loneCalls == LONE_CALLS) {
        loan.promise(idle);
      }
    }
  }

  /** Returns false, having done nothing, if the client is closed. */
  boolean submit(Submission submission) {
    do {
      Submission newest = submitted.get();
      if (END.equals(newest)) {
        return false;
      }
      submission.next = newest;
    } while (!submitted.compareAndSet(submission.next, submission));
    thread.wake();
    return true;
  }

  /** On the loop: has a future completed, together with the others that end in this pass. */
  void completeInPool(Runnable completion, boolean calledFromCallback) {
    callbacks.add(completion, calledFromCallback);
    thread.loop().defer(flushCallbacks);
  }

  /** The only code of the application's that runs on the loop is its logging. */
  void refuseOwnThread() {
    if (thread.isCurrent()) {
      throw new InvalidRequestException(
          "a blocking call on the client's own I/O thread would never end; use async()");
    }
  }

  @Override
  public int poll() {
    // Whoever queued a call has recalled the loop, so a borrower leaves the call to the owner.
    if (loan.isHeldByCurrentThread() || submitted.get() == null) {
      return 0;
    }
    int count = 0;
    for (taken = takeSubmitted(null); taken != null; count++) {
      Submission each = taken;
      taken = each.next;
      each.next = null;
      loneCalls = each instanceof BlockingCall ? loneCalls : 0;
      session.submit(each.call);
    }
    return count;
  }

  void close() {
    thread.close();
    if (!thread.isCurrent()) {
      released.join();
      thread.join();
      callbacks.awaitEnd(timeout.toNanos());
    }
    closing.complete(true);
  }

  private boolean isIdle() {
    return session.isIdle() && submitted.get() == null;
  }

  /** Runs once the loop has stopped, whether it was closed or failed. */
  private void release() {
    Submission unstarted = takeSubmitted(END);
    try {
      session.close();
      failAll(taken);
      failAll(unstarted);
      callbacks.flush();
      dialer.close();
    } finally {
      callbacks.shutDown();
      released.complete(true);
    }
  }

  private static void failAll(@Nullable Submission first) {
    for (Submission each = first; each != null; ) {
      Submission next = each.next;
      each.next = null;
      each.call.fail(CLOSED);
      each = next;
    }
  }

  /** Returns the queue's calls, oldest first, and leaves {@code top} in their place. */
  private @Nullable Submission takeSubmitted(@Nullable Submission top) {
    Submission oldest = null;
    for (Submission each = submitted.getAndSet(top); each != null; ) {
      Submission older = each.next;
      each.next = oldest;
      oldest = each;
      each = older;
    }
    return oldest;
  }
}
