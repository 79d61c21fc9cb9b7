package io.batonkv.loadgen.check;

import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;

/** The clock of a check, what was done when, and what was found. Any thread may use it. */
final class CheckLog {
  private static final long POLL_MS = 25;
  private static final int MAX_FINDINGS = 5;
  private static final int EVENTS_BEFORE = 4;

  interface Condition {
    boolean holds() throws IOException, InterruptedException;
  }

  private record Event(long atNs, String what) {
    @Override
    public String toString() {
      return String.format(Locale.ROOT, "%11.6f  %s", atNs / 1e9, what);
    }
  }

  private final long originNs = System.nanoTime();
  private final PrintWriter progress;
  private final Duration waitLimit;
  private final List<Event> events = new ArrayList<>();
  private final Set<String> findings = new LinkedHashSet<>();

  CheckLog(PrintWriter progress, Duration waitLimit) {
    this.progress = progress;
    this.waitLimit = waitLimit;
    note("the time in the nodes' logs is " + Instant.now());
  }

  long nowNs() {
    return System.nanoTime() - originNs;
  }

  synchronized void note(String what) {
    Event event = new Event(nowNs(), what);
    events.add(event);
    progress.println(event);
  }

  synchronized List<String> events() {
    return events.stream().map(Event::toString).toList();
  }

  /** The events of that time, and the last few before it. */
  synchronized List<String> eventsAround(long fromNs, long toNs) {
    long earlier = events.stream().filter(event -> event.atNs < fromNs).count();
    return events.stream()
        .skip(Math.max(0, earlier - EVENTS_BEFORE))
        .filter(event -> event.atNs <= toNs)
        .map(Event::toString)
        .toList();
  }

  /** Fails the check, and ends every wait. */
  synchronized void fail(String finding) {
    if (findings.size() < MAX_FINDINGS) {
      findings.add(finding);
    }
  }

  synchronized List<String> findings() {
    return List.copyOf(findings);
  }

  void sleep(Duration time) throws CheckFailure, InterruptedException {
    long endNs = nowNs() + time.toNanos();
    while (nowNs() < endNs) {
      sleepAndCheck();
    }
  }

  /** Fails the check, with the message from {@code onTimeout}, if the wait limit passes first. */
  void await(Condition condition, Supplier<String> onTimeout)
      throws CheckFailure, IOException, InterruptedException {
    long endNs = nowNs() + waitLimit.toNanos();
    while (!condition.holds()) {
      if (nowNs() > endNs) {
        throw new CheckFailure("After " + waitLimit.toSeconds() + " s " + onTimeout.get());
      }
      sleepAndCheck();
    }
  }

  private void sleepAndCheck() throws CheckFailure, InterruptedException {
    Thread.sleep(POLL_MS);
    List<String> found = findings();
    if (!found.isEmpty()) {
      throw new CheckFailure(found.get(0));
    }
  }
}
