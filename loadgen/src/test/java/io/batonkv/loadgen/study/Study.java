package io.batonkv.loadgen.study;

import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.util.List;

/**
 * Prints the scenarios' figures. {@code scripts/benchmark} runs it: a study's name, then profiles.
 */
public final class Study {
  private static final int LINKS = 10_000;
  private static final long HITS = 3_000_000;

  private Study() {}

  public static void main(String[] args) throws Exception {
    for (String name : List.of(args).subList(1, args.length)) {
      NicProfile nic = NicProfile.of(name);
      switch (args[0]) {
        case "open-load" -> new SchedulingStudy(nic).openLoad();
        case "skew" -> new SchedulingStudy(nic).skew();
        case "noise" -> new SchedulingStudy(nic).noise();
        case "saturated" -> new SchedulingStudy(nic).saturated();
        case "grid" -> new SchedulingStudy(nic).grid();
        case "thinking" -> new SchedulingStudy(nic).thinking();
        case "fan-out" -> fanOut(nic);
        case "recovery" -> recovery(nic);
        case "nodes" -> nodes(nic);
        case "striping" -> striping(nic);
        case "balance" -> balance(nic);
        default -> throw new IllegalArgumentException("there is no study " + args[0]);
      }
    }
  }

  private static void fanOut(NicProfile nic) throws IOException {
    for (int busy : new int[] {0, 2}) {
      double off = ModelScenarios.fanOut(nic, ScheduleSettings.OFF, busy, 300);
      double auto = ModelScenarios.fanOut(nic, ScheduleSettings.AUTO, busy, 300);
      System.out.printf(
          "modelled %s, fan-out with %d nodes saturated: off %.1f us, auto %.1f us, %.3fx%n",
          nic.name(), busy, off / 1e3, auto / 1e3, auto / off);
    }
  }

  private static void nodes(NicProfile nic) throws IOException {
    Growth growth = new Growth(nic, 250_000, 4, 64, 400_000, 40_000);
    double one = 0;
    for (int nodes = 1; nodes <= 64; nodes *= 4) {
      Growth.Point point = growth.on(nodes);
      double rate = point.opsPerSecond();
      one = nodes == 1 ? rate : one;
      System.out.printf(
          "modelled %s, %d nodes: %.1f Mops, %.3f of linear, after %.0f ms%n",
          nic.name(), nodes, rate / 1e6, rate / one / nodes, (double) point.warmupNs() / 1e6);
    }
  }

  private static void striping(NicProfile nic) throws IOException {
    for (String workload : List.of("c", "write")) {
      for (int depth : new int[] {1, 8}) {
        double one = Railway.striping(nic, 1, workload, depth, HITS);
        System.out.printf(
            "modelled %s, 1 MiB, workload %s, depth %d: %.0f a second on one rail, %.2fx on two, %.2fx on four%n",
            nic.name(),
            workload,
            depth,
            one,
            Railway.striping(nic, 2, workload, depth, HITS) / one,
            Railway.striping(nic, 4, workload, depth, HITS) / one);
      }
    }
  }

  private static void balance(NicProfile nic) throws IOException {
    for (Railway.Load load :
        List.of(new Railway.Load("c", 64, 32, 64), new Railway.Load("c", 16 << 10, 32, 8))) {
      try (Railway even = new Railway(nic, 4, HITS / 3);
          Railway crowded = new Railway(nic, 4, HITS / 3)) {
        crowded.node.crowd(true);
        double best = even.run(load).opsPerSecond();
        System.out.printf(
            "modelled %s, %s: %.2f Mops when even; %.3f of that from one rail, after %d moves%n",
            nic.name(), load, best / 1e6, crowded.run(load).opsPerSecond() / best, crowded.moves());
      }
    }
    for (Railway.Load load :
        List.of(new Railway.Load("c", 64, 32, 64), new Railway.Load("c", 1 << 20, 4, 8))) {
      System.out.printf(
          "modelled %s, a small GET's p99 beside %s: %.1f us on one rail, %.1f us on four%n",
          nic.name(),
          load,
          Railway.smallP99(nic, 1, load, HITS / 3),
          Railway.smallP99(nic, 4, load, HITS / 3));
    }
  }

  private static void recovery(NicProfile nic) throws IOException {
    int fitting = nic.cacheEntries() * 4 / 5;
    for (int links : new int[] {fitting, LINKS}) {
      print(
          nic,
          "cache to a quarter at " + links + " links",
          ModelScenarios.recovery(nic, ScheduleSettings.AUTO, links, ModelScenarios::shrinkCache));
    }
    for (int links : new int[] {fitting, LINKS / 10}) {
      print(
          nic,
          links + " links to " + 10 * links,
          ModelScenarios.recovery(
              nic, ScheduleSettings.AUTO, links, ModelScenarios.growTenfold(links)));
    }
  }

  private static void print(NicProfile nic, String change, long recoveryNs) {
    String time =
        recoveryNs < 0
            ? "not within a second"
            : "after %.0f ms".formatted((double) recoveryNs / 1e6);
    System.out.printf("modelled %s, %s: at 90%% of the peak %s%n", nic.name(), change, time);
  }
}
