package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.check.Check;
import io.batonkv.loadgen.check.CheckSettings;
import io.batonkv.loadgen.check.Fault;
import io.batonkv.loadgen.check.host.Sandbox;
import io.batonkv.server.cli.support.Durations;
import io.batonkv.server.cli.support.ExitStatus;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.rdma.RdmaHost;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "check",
    description = {
      "Run a cluster of its own under faults, and check that every key is linearizable.",
      "Partitions are made in private network namespaces, never on this machine's network."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class CheckCommand implements Callable<Integer> {
  private static final Duration LEASE = Duration.ofMillis(500);
  private static final Duration GUEST_LEASE = Duration.ofSeconds(5);
  private static final Duration MIN_LEASE = Duration.ofMillis(100);
  private static final Duration MAX_LEASE = Duration.ofMinutes(1);

  @Spec private CommandSpec spec;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Fixes the faults and their victims, though not their timing. Default: 1.")
  private long seed = 1;

  @Option(
      names = "--duration",
      paramLabel = "T",
      description = "How long to go on beginning faults. Default: 60s.")
  private Duration duration = Duration.ofSeconds(60);

  @Option(
      names = "--fabric",
      paramLabel = "F",
      description = "tcp (the default), shm or rdma. auto is rdma if there is a device, else tcp.")
  private String fabric = CheckSettings.TCP;

  @Option(
      names = "--faults",
      paramLabel = "F,F",
      split = ",",
      description =
          "Only these, and first each once, in order, however long that takes: kill, pause, stop,"
              + " restart, wipe, join, remove, partition, one-way, pair. Default: all that can be"
              + " done here.")
  private List<String> faults = new ArrayList<>();

  @Option(
      names = "--lease",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The nodes', which sets the check's pace too. Default: 500ms; 5s in the guest.")
  private @Nullable Duration lease;

  @Option(
      names = "--keep",
      paramLabel = "DIR",
      description = "Keep the logs, data and history in this new directory, even after a pass.")
  private @Nullable Path keep;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    List<Fault> required = faults.stream().map(Fault::parse).toList();
    String chosenFabric = chooseFabric();
    Duration chosenLease = chooseLease();
    String whyNoCuts = null;
    if (Sandbox.isInside()) {
      Sandbox.exitWithTheOutside(ExitStatus.COULD_NOT);
    } else if (chosenFabric.equals(CheckSettings.RDMA)) {
      whyNoCuts = "rdma does not pass through the check's network namespaces";
    } else {
      try {
        Sandbox sandbox = Sandbox.find();
        return sandbox.run(
            Loadgen.class, spec.root().commandLine().getParseResult().originalArgs());
      } catch (Sandbox.UnavailableException e) {
        whyNoCuts = e.getMessage();
      }
    }
    if (whyNoCuts != null && required.stream().anyMatch(Fault::cutsTheNetwork)) {
      throw new IOException("cannot make the partitions that --faults asks for: " + whyNoCuts);
    }
    boolean cuts = whyNoCuts == null;
    List<Fault> drawn =
        required.isEmpty()
            ? Stream.of(Fault.values()).filter(fault -> cuts || !fault.cutsTheNetwork()).toList()
            : required;
    if (!cuts) {
      command.getOut().println("Partitions are left out: " + whyNoCuts + ".");
    }
    CheckSettings settings =
        new CheckSettings(seed, duration, chosenFabric, required, drawn, chosenLease, keep);
    return Check.execute(settings, command.getOut(), command.getErr())
        ? ExitStatus.DONE
        : ExitStatus.NEGATIVE;
  }

  private String chooseFabric() {
    String named = UsageException.check(() -> DialSettings.checkFabric(fabric));
    if (named.equals(DialSettings.AUTO)) {
      return RdmaHost.hasDevice() ? CheckSettings.RDMA : CheckSettings.TCP;
    }
    return named;
  }

  private Duration chooseLease() {
    Duration chosen =
        requireNonNullElse(lease, Defaults.ofThisMachine().emulated() ? GUEST_LEASE : LEASE);
    if (chosen.compareTo(MIN_LEASE) < 0 || chosen.compareTo(MAX_LEASE) > 0) {
      throw new UsageException("--lease is out of range: use 100ms to 1m");
    }
    return chosen;
  }
}
