package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;

/**
 * A thread with a loop. It sleeps until its next timer unless it is woken, so a wake-up that the
 * product forgets is missed here too.
 */
final class SimulatedThread implements Executor {
  private static final int MAX_PASSES = 10_000;

  final Loop loop;
  private final EventQueue events;
  private final MachineClock clock;
  private final Queue<Runnable> inbox = new ArrayDeque<>();
  private final List<Poller> pollers = new ArrayList<>();
  private final Runnable onAlarm = this::onAlarm;
  private final Runnable onWoken = this::onWoken;
  private Runnable afterPass = () -> {};
  private long alarmNs = Loop.NEVER;
  private long pausedUntilNs;
  private boolean woken;
  private boolean ended;

  SimulatedThread(MachineClock clock) {
    this.clock = clock;
    events = clock.events();
    loop = new Loop(clock::nowNs);
    wake();
  }

  void add(Poller poller) {
    pollers.add(poller);
  }

  void afterEachPass(Runnable check) {
    afterPass = check;
  }

  @Override
  public void execute(Runnable task) {
    if (!ended) {
      inbox.add(task);
      wake();
    }
  }

  void wake() {
    if (!woken) {
      woken = true;
      events.at(pausedUntilNs, onWoken);
    }
  }

  void pauseFor(long ns) {
    pausedUntilNs = Math.max(pausedUntilNs, events.nowNs() + ns);
  }

  void end() {
    ended = true;
  }

  /** Runs until there is nothing left to do now. */
  void drain() {
    for (int passes = 0; pass() > 0; passes++) {
      assertTrue(passes < MAX_PASSES, "a loop never falls quiet");
    }
  }

  private void onAlarm() {
    if (events.nowNs() >= alarmNs) {
      alarmNs = Loop.NEVER;
      run();
    }
  }

  private void onWoken() {
    woken = false;
    run();
  }

  private void run() {
    if (ended) {
      return;
    }
    if (events.nowNs() < pausedUntilNs) {
      wake();
      return;
    }
    drain();
    afterPass.run();
    long deadlineNs = loop.nextDeadlineNs();
    if (deadlineNs != Loop.NEVER && clock.trueNs(deadlineNs) < alarmNs) {
      alarmNs = clock.trueNs(deadlineNs);
      events.at(alarmNs, onAlarm);
    }
  }

  private int pass() {
    int work = inbox.size();
    for (int i = 0; i < work; i++) {
      inbox.remove().run();
    }
    for (int i = 0; i < pollers.size(); i++) {
      work += pollers.get(i).poll();
    }
    return work + loop.doWork();
  }
}
