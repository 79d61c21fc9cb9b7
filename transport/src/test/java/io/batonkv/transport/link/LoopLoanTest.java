package io.batonkv.transport.link;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class LoopLoanTest {
  private final LoopThread thread = new LoopThread("lender");
  private final LoopLoan loan = thread.loan();

  @AfterEach
  void stop() {
    thread.close();
  }

  @Test
  void nothingCanBeTakenThatWasNotPromised() {
    assertFalse(loan.take(new Spinner()));
    assertFalse(thread.isCurrent());
  }

  @Test
  void aPromiseWhoseConditionNoLongerHoldsIsNotKept() {
    for (int i = 0; i < 100; i++) {
      thread.await(() -> loan.promise(() -> false));
      assertFalse(loan.take(new Spinner()));
    }
  }

  @Test
  void theBorrowerRunsDeferredWorkAndLeavesTasksToTheOwner() throws Exception {
    CompletableFuture<Thread> deferredOn = new CompletableFuture<>();
    CompletableFuture<Thread> taskOn = new CompletableFuture<>();
    borrow();
    assertTrue(thread.isCurrent());
    thread.loop().defer(new Deferred(() -> deferredOn.complete(Thread.currentThread())));
    thread.execute(() -> taskOn.complete(Thread.currentThread()));
    assertFalse(loan.step());
    thread.runPass();
    assertFalse(taskOn.isDone());
    loan.giveBack(false);

    assertEquals(Thread.currentThread(), deferredOn.getNow(null));
    assertEquals("lender", Rig.await(taskOn).getName());
    assertFalse(thread.isCurrent());
  }

  @Test
  void aTimerThatIsNearlyDueEndsTheLoan() throws Exception {
    CompletableFuture<Boolean> fired = new CompletableFuture<>();
    borrow();
    thread.loop().schedule(new Timer(() -> fired.complete(true)), thread.loop().nowNs());
    loan.giveBack(false);
    assertFalse(loan.take(new Spinner()));
    assertTrue(Rig.await(fired));
  }

  /** With no socket and no timer, only the recall can end the borrower's sleep. */
  @Test
  @Timeout(60)
  void aBorrowerThatSleepsOnTheLoopIsWokenToGiveItBack() throws Exception {
    CompletableFuture<Thread> taskOn = new CompletableFuture<>();
    AtomicBoolean asked = new AtomicBoolean();
    borrow();
    thread.add(
        new Poller() {
          @Override
          public int poll() {
            return 0;
          }

          @Override
          public void beforeSleep() {
            if (!asked.getAndSet(true)) {
              Runnable task = () -> taskOn.complete(Thread.currentThread());
              new Thread(() -> thread.execute(task)).start();
            }
          }
        });
    while (loan.step()) {}
    assertFalse(Thread.currentThread().isInterrupted());
    loan.giveBack(true);
    assertEquals("lender", Rig.await(taskOn).getName());
  }

  @Test
  void anInterruptedBorrowerMustGiveTheLoopBackAndKeepsItsInterrupt() throws Exception {
    borrow();
    Thread.currentThread().interrupt();
    assertFalse(loan.step());
    loan.giveBack(true);
    assertTrue(Thread.interrupted());
  }

  @Test
  void aBorrowersFailureEndsTheLoop() throws Exception {
    Exception cause = new IOException("planted");
    borrow();
    loan.abandon(cause);
    Throwable ended = Rig.await(thread.ended().handle((none, failure) -> failure));
    assertEquals(cause, ended.getCause());
  }

  @Test
  void onlyOneThreadRunsTheLoopAtATime() throws Exception {
    long[] unguarded = new long[1];
    AtomicLong expected = new AtomicLong();
    Runnable count =
        () -> {
          long before = unguarded[0];
          LockSupport.parkNanos(1);
          unguarded[0] = before + 1;
          expected.incrementAndGet();
        };
    Runnable caller =
        () -> {
          for (int i = 0; i < 300; i++) {
            if (loan.take(new Spinner())) {
              count.run();
              loan.giveBack(i % 7 == 0);
            } else {
              thread.await(
                  () -> {
                    count.run();
                    loan.promise(() -> true);
                  });
            }
          }
        };
    Executor threads = task -> new Thread(task).start();
    Stream.generate(() -> CompletableFuture.runAsync(caller, threads))
        .limit(3)
        .toList()
        .forEach(CompletableFuture::join);
    thread.await(() -> assertEquals(expected.get(), unguarded[0]));
  }

  /** An offer lapses, so on a busy machine it may take several. */
  private void borrow() {
    while (!loan.take(new Spinner())) {
      thread.await(() -> loan.promise(() -> true));
    }
  }
}
