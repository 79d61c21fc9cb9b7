package io.batonkv.server.persist;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.transport.link.LoopThread;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A real loop with a make-believe log. A request is answered with the name of the loop's thread.
 */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
final class BorrowingRunnerTest {
  private record Write(long position, CompletableFuture<String> answer) {}

  @AutoClose final CapturedLog log = new CapturedLog();
  private final LoopThread worker = new LoopThread("worker");
  private final AtomicLong requests = new AtomicLong();
  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final BorrowingRunner runner =
      new BorrowingRunner("syncer", worker, requests::get, failure::complete);
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final Queue<Write> uncommitted = new ConcurrentLinkedQueue<>();
  private final AtomicLong written = new AtomicLong();
  private volatile long synced;
  private volatile CompletableFuture<Boolean> disk = CompletableFuture.completedFuture(true);

  @BeforeEach
  void start() {
    worker.await(() -> worker.add(this::poll));
    runner.start(this::sync);
  }

  @AfterEach
  void stop() {
    disk.complete(true);
    worker.close();
    runner.stop();
  }

  @Test
  void readsAreAnsweredWhileASyncOfTheBorrowerHangs() {
    writeUntilTheLoopIsLent();
    disk = new CompletableFuture<>();
    List<CompletableFuture<String>> hung = new ArrayList<>(List.of(write()));
    for (int i = 0; i < 10; i++) {
      assertEquals("worker", read().join());
      hung.add(write());
    }
    assertFalse(hung.stream().anyMatch(CompletableFuture::isDone));
    disk.complete(true);
    hung.forEach(CompletableFuture::join);
  }

  @Test
  void writesAmongReadsLeaveTheLoopWithItsOwner() {
    writeUntilTheLoopIsLent();
    for (int i = 0; i < 20; i++) {
      read().join();
      assertEquals("worker", write().join());
    }
  }

  @Test
  void whatTheLoopThrowsAtTheBorrowerStopsTheWorkerAndIsReported() {
    RuntimeException cause = new IllegalStateException("the cause");
    while (!failure.isDone()) {
      writeUntilTheLoopIsLent();
      CompletableFuture<Boolean> spared = new CompletableFuture<>();
      send(
          () -> {
            if (worker.loan().isHeldByCurrentThread()) {
              throw cause;
            }
            spared.complete(true);
          });
      CompletableFuture.anyOf(spared, failure).join();
    }
    assertSame(cause, failure.join());
    assertThrows(CompletionException.class, worker.ended()::join);
  }

  private void writeUntilTheLoopIsLent() {
    while (!write().join().equals("syncer")) {}
  }

  private CompletableFuture<String> write() {
    CompletableFuture<String> answer = new CompletableFuture<>();
    send(
        () -> {
          uncommitted.add(new Write(written.incrementAndGet(), answer));
          runner.wake();
        });
    return answer;
  }

  private CompletableFuture<String> read() {
    CompletableFuture<String> answer = new CompletableFuture<>();
    send(() -> answer.complete(Thread.currentThread().getName()));
    return answer;
  }

  /** As a request from a link, it does not recall the loan. */
  private void send(Runnable request) {
    inbox.add(request);
    worker.endSleep();
  }

  private int poll() {
    int work = 0;
    for (; !uncommitted.isEmpty() && uncommitted.element().position <= synced; work++) {
      uncommitted.remove().answer.complete(Thread.currentThread().getName());
    }
    Runnable request = inbox.poll();
    if (request != null) {
      requests.incrementAndGet();
      request.run();
      work++;
    }
    return work;
  }

  private long sync() {
    long target = written.get();
    if (target > synced) {
      disk.join();
      synced = target;
      runner.onResults(worker::wake);
    }
    return Long.MAX_VALUE;
  }
}
