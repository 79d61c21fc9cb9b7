package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.check.Check;
import io.batonkv.loadgen.check.CheckSettings;
import io.batonkv.loadgen.check.Fault;
import io.batonkv.loadgen.check.FaultLibrary;
import io.batonkv.loadgen.check.PowerSupply;
import io.batonkv.loadgen.check.Sandbox;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.rdma.RdmaHost;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "check",
    description = {
      "Run a cluster of its own under faults, and check its keys, transactions, ranges, watches and backups.",
      "Its faults strike only its own nodes, and no network, disk or clock of this machine."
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
      description =
          "Fixes the faults and their victims, though not their timing. If it is even, all nodes"
              + " have the same --join list. Default: 1.")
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
              + " restart, power, wipe, old-directory, join, remove, partition, one-way, deaf, pair,"
              + " partial, slow-disk, hung-disk, wrong-clock, several. Default: all that can be done here.")
  private List<String> faults = new ArrayList<>();

  @Option(
      names = "--lease",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The nodes', which sets the check's pace too. Default: 500ms; 5s in the guest.")
  private @Nullable Duration lease;

  @Option(
      names = "--datagrams",
      description = "On rdma, have small calls go by datagram: the nodes get --schedule datagrams.")
  private boolean datagrams;

  @Option(
      names = "--resp",
      description = "Add clients that use the same keys through the nodes' Redis ports.")
  private boolean resp;

  @Option(
      names = "--rdma-wire",
      paramLabel = "IP,IP",
      description =
          "Two of this host's RDMA addresses, one for the nodes and one for the clients, so that their packets cross a wire.")
  private @Nullable String rdmaWire;

  @Option(
      names = "--keep",
      paramLabel = "DIR",
      description = "Keep the logs, data and history in this new directory, even after a pass.")
  private @Nullable Path keep;

  @Option(
      names = "--history",
      paramLabel = "FILE",
      description = "Write every call and its answer to this file as JSON, for other checkers.")
  private @Nullable Path history;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    List<Fault> required = faults.stream().map(Fault::parse).toList();
    String chosenFabric = chooseFabric();
    Duration chosenLease = chooseLease();
    List<InetAddress> wire = chooseWire();
    if ((datagrams || !wire.isEmpty()) && !chosenFabric.equals(CheckSettings.RDMA)) {
      throw new UsageException("--datagrams and --rdma-wire need --fabric rdma");
    }
    String whyNoSandbox = null;
    if (Sandbox.isInside()) {
      Sandbox.exitWithTheOutside(ExitStatus.COULD_NOT);
    } else if (chosenFabric.equals(CheckSettings.RDMA)) {
      whyNoSandbox = "they need the check's namespaces, which rdma does not pass through";
    } else {
      Sandbox sandbox = null;
      try {
        sandbox = Sandbox.find();
      } catch (IOException e) {
        whyNoSandbox = e.getMessage();
      }
      if (sandbox != null) {
        return sandbox.run(
            Loadgen.class, spec.root().commandLine().getParseResult().originalArgs());
      }
    }
    List<Fault> wanted = required.isEmpty() ? List.of(Fault.values()) : required;
    List<Fault> possible =
        new ArrayList<>(wanted.contains(Fault.SEVERAL) ? List.of(Fault.values()) : wanted);
    if (possible.contains(Fault.POWER)) {
      String why = whyNoSandbox != null ? whyNoSandbox : PowerSupply.whyUnavailable();
      leaveOut("Power cuts", Fault.POWER::equals, why, possible);
    }
    leaveOut("Partitions", Fault::cutsTheNetwork, whyNoSandbox, possible);
    if (possible.stream().anyMatch(Fault::isPreloaded)) {
      leaveOut(
          "Faults of disks and clocks",
          Fault::isPreloaded,
          FaultLibrary.whyUnavailable(),
          possible);
    }
    List<Fault> drawn = wanted.stream().filter(possible::contains).toList();
    CheckSettings settings =
        new CheckSettings(
            seed,
            duration,
            chosenFabric,
            required,
            drawn,
            possible,
            chosenLease,
            datagrams,
            resp,
            wire,
            keep,
            history);
    return Check.execute(settings, command.getOut(), command.getErr())
        ? ExitStatus.DONE
        : ExitStatus.NEGATIVE;
  }

  /** If there is a reason, drops those faults and says so, or fails if --faults names one. */
  private void leaveOut(
      String name, Predicate<Fault> kind, @Nullable String why, List<Fault> possible)
      throws IOException {
    if (why == null) {
      return;
    }
    possible.removeIf(kind);
    if (faults.stream().map(Fault::parse).anyMatch(kind)) {
      throw new IOException(
          "cannot make the " + name.toLowerCase(Locale.ROOT) + " that --faults asks for: " + why);
    }
    spec.commandLine().getOut().println(name + " are left out: " + why + ".");
  }

  private String chooseFabric() {
    String named = UsageException.check(() -> DialSettings.checkFabric(fabric));
    if (named.equals(DialSettings.AUTO)) {
      return RdmaHost.hasDevice() ? CheckSettings.RDMA : CheckSettings.TCP;
    }
    return named;
  }

  private List<InetAddress> chooseWire() {
    String named = rdmaWire;
    if (named == null) {
      return List.of();
    }
    List<InetAddress> ends = UsageException.check(() -> DialSettings.parseRdmaAddresses(named));
    if (ends.size() != 2) {
      throw new UsageException("--rdma-wire takes two addresses, and was given " + ends.size());
    }
    return ends;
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
