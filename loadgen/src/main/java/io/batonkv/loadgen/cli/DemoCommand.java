package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Explanation;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.SweepTable;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.transport.rdma.RdmaHost;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "demo",
    description = "Load three nodes (one in the guest), model scheduling, and explain.")
@SuppressWarnings("NullAway.Init") // Picocli sets the field.
final class DemoCommand implements Callable<Integer> {
  private static final int NODES = 3;
  private static final String RUN = "--clients=4 --keys=10000 --duration=3s --verify";

  /** The nodes share a process and its pauses, which must not look like failures. */
  private static final String CLUSTER = "--lease=1s --timeout=30s";

  /** The NIC with the smallest cache shows the fall with few links, which are quick to simulate. */
  private static final String SWEEP =
      "--fabric=model --nic=cx3 --workload=c --keys=1000 --workers=4 --node-cpu=300ns ";

  /** Only the many need a warm-up long enough for the node to choose a mode. */
  private static final List<String> SWEEP_CLIENTS =
      List.of(
          "--clients=50 --schedule=off --warmup=5ms --duration=15ms",
          "--clients=1000 --schedule=off --warmup=200ms --duration=60ms",
          "--clients=1000 --schedule=auto --warmup=200ms --duration=20ms");

  @Spec private CommandSpec spec;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    Defaults machine = Defaults.ofThisMachine();
    // A cluster forms at the pace of its lease, and emulation needs a long one.
    int nodes = machine.emulated() ? 1 : NODES;
    // The guest is there to show rdma, which auto would pass over for shm.
    String fabric = machine.emulated() && RdmaHost.hasDevice() ? " --fabric=rdma" : "";
    RunSettings run =
        RunFlags.parse(RUN + fabric + (nodes == 1 ? "" : " " + CLUSTER)).settings(machine);
    Result result = Run.execute(run, nodes, command.getErr());
    command.getOut().print(TableReport.of(result) + "\n" + Explanation.of(result, nodes));
    command.getOut().flush();
    // Under emulation the model would take minutes, to give the same figures as on the host.
    boolean sweepFailed = !machine.emulated() && sweep(command, machine);
    return result.faults().any() || sweepFailed ? ExitStatus.NEGATIVE : ExitStatus.DONE;
  }

  /** Returns whether any operation failed. */
  private static boolean sweep(CommandLine command, Defaults machine) throws Exception {
    List<Result> results = new ArrayList<>();
    for (String clients : SWEEP_CLIENTS) {
      results.add(Run.execute(RunFlags.parse(SWEEP + clients).settings(machine), command.getErr()));
    }
    String explanation = Explanation.ofSweep(results.get(0), results.get(1), results.get(2));
    command.getOut().print("\n" + SweepTable.of(results) + "\n" + explanation);
    return results.stream().anyMatch(result -> result.faults().any());
  }
}
