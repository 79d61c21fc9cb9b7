package io.batonkv.loadgen.study;

import io.batonkv.loadgen.model.NicProfile;
import java.io.IOException;
import java.util.List;

/**
 * Prints the scenarios' figures. {@code scripts/benchmark} runs it: a study's name, then profiles.
 */
public final class Study {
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
        case "nodes" -> nodes(nic);
        case "striping" -> striping(nic);
        case "balance" -> balance(nic);
        default -> throw new IllegalArgumentException("there is no study " + args[0]);
      }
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
}
