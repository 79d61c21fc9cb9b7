package io.batonkv.loadgen.report;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Printable;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The demo's results in plain words, for someone who has just met Baton. */
public final class Explanation {
  /** The archive's launcher says so. It has no scripts/ directory, and no guest. */
  private static final boolean IN_ARCHIVE = Boolean.getBoolean("baton.archive");

  private static final String COMMAND = IN_ARCHIVE ? "baton-loadgen" : "scripts/baton-loadgen";

  private static final int WIDTH = 96;

  private Explanation() {}

  /** Of a verified closed loop. */
  public static String of(Result result, int nodes) {
    return Stream.of(speed(result, nodes), fabric(result), checks(result))
            .map(Explanation::wrap)
            .collect(Collectors.joining("\n"))
        + "\n"
        + nextSteps(result.setup());
  }

  /** From runs with few clients and scheduling off, and with many and it off and on. */
  public static String ofSweep(Result few, Result off, Result auto) {
    return wrap(
            String.format(
                Locale.ROOT,
                "That table is a simulation of a ConnectX-3 NIC under Baton's real code, not a measurement. A NIC caches the state of only so many connections. With %,d clients it did %.1f million operations a second. With %,d all sending at once (off), %s of operations missed the cache, and it did %.1f million.",
                few.setup().clients(),
                few.opsPerSecond() / 1e6,
                off.setup().clients(),
                Units.percent(requireNonNull(off.cache()).missRatio()),
                off.opsPerSecond() / 1e6))
        + "\n"
        + wrap(
            String.format(
                Locale.ROOT,
                "With Baton's scheduler (auto), the same clients sent %s of their calls in datagrams, which need no place in the cache, and several to each. Then %s missed, and it did %.1f million. The slowest operation in 1,000 took %s, against %s.",
                Units.percent(auto.datagramShare()),
                Units.percent(requireNonNull(auto.cache()).missRatio()),
                auto.opsPerSecond() / 1e6,
                Units.shortTime(auto.latency().p999()),
                Units.shortTime(off.latency().p999())))
        + """

        To chart a longer sweep:
          %s sweep --fabric model --workload c --clients 100,1000,10000 \\
            --schedule off,auto --report sweep.html
        """
            .formatted(COMMAND);
  }

  private static String speed(Result result, int nodes) {
    Result.Setup setup = result.setup();
    return String.format(
        Locale.ROOT,
        "%s ran inside this process with %,d keys%s, and %,d clients each kept"
            + " %,d operations in flight (%s). Together they did %,.0f operations a second."
            + " Half were answered within %s, and 99 in 100 within %s. %s",
        nodes == 1 ? "A node" : nodes + " nodes",
        setup.keys(),
        nodes == 1 ? "" : ", each key on all of them",
        setup.clients(),
        setup.depth(),
        setup.mix(),
        result.opsPerSecond(),
        Units.time(result.latency().p50()),
        Units.time(result.latency().p99()),
        setup.figure() == Figure.EMULATED
            ? "Software stood in for the hardware, so these speeds say nothing about a real NIC."
            : "Nodes and clients shared this machine's cores, so this is a taste, not a benchmark.");
  }

  private static String fabric(Result result) {
    Result.Gets gets = result.gets();
    String chosen =
        "The fabric was " + result.setup().fabric() + ": " + result.setup().whyThisFabric() + ". ";
    if (gets.reads() == 0) {
      return chosen
          + "Every GET was a request that a node's CPU had to answer. On rdma and shm a client reads the"
          + " node's memory itself, with a one-sided READ.";
    }
    return chosen
        + String.format(
            Locale.ROOT,
            "%.1f%% of GETs were one-sided: the client read the node's memory itself, at %.2f READs"
                + " per GET, and the node's code took no part.",
            100 * gets.oneSidedShare(),
            gets.readsPerGet());
  }

  private static String checks(Result result) {
    return result.faults().any()
        ? "Some operations failed or gave a wrong answer, which should never happen here. The table"
            + " has an example."
        : "Every answer was checked. None was torn, stale, missing or another key's.";
  }

  private static String nextSteps(Result.Setup setup) {
    String rdma =
        """
        To try rdma with no RDMA hardware, run the same in a small virtual machine:
          scripts/softroce scripts/baton-loadgen demo
        """;
    return (setup.fabric().equals("rdma") || IN_ARCHIVE ? "" : rdma)
        + "To choose the load yourself:\n  "
        + COMMAND
        + " run --workload a --clients 100 --verify\n";
  }

  private static String wrap(String paragraph) {
    return Printable.text(paragraph).replaceAll("(.{1," + WIDTH + "})(?: +|$)", "$1\n");
  }
}
