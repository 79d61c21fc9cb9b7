package io.batonkv.server.ops;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Durations;
import io.batonkv.transport.link.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;

/** Runs checks, so that whatever one throws, and however long it takes, the result is a finding. */
final class CheckRunner {
  private final Duration timeout;
  private final BiConsumer<String, DoctorFinding> report;
  private int failures;

  CheckRunner(Duration timeout, BiConsumer<String, DoctorFinding> report) {
    this.timeout = timeout;
    this.report = report;
  }

  /** Returns whether it passed. The fix is for a check that throws or does not end. */
  boolean check(String subject, String fix, Callable<DoctorFinding> check) {
    return checkAll(subject, fix, () -> List.of(check.call()));
  }

  boolean checkAll(String subject, String fix, Callable<List<DoctorFinding>> check) {
    int before = failures;
    for (DoctorFinding finding : await(check, fix)) {
      failures += finding.failed() ? 1 : 0;
      report.accept(subject, finding);
    }
    return failures == before;
  }

  int failures() {
    return failures;
  }

  private List<DoctorFinding> await(Callable<List<DoctorFinding>> check, String fix) {
    FutureTask<List<DoctorFinding>> task = new FutureTask<>(check);
    Threads.daemon("baton-doctor", task).start();
    try {
      return task.get(timeout.toMillis(), MILLISECONDS);
    } catch (ExecutionException e) {
      return List.of(DoctorFinding.failure(Commands.reason(e), fix));
    } catch (TimeoutException e) {
      return List.of(DoctorFinding.failure("no answer within " + Durations.spell(timeout), fix));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return List.of(DoctorFinding.failure("interrupted", "run it again"));
    }
  }
}
