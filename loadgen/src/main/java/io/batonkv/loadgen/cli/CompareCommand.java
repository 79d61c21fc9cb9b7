package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.compare.CompareSettings;
import io.batonkv.loadgen.compare.CompareSettings.Peer;
import io.batonkv.loadgen.compare.ComparisonCase;
import io.batonkv.loadgen.compare.RatioTable;
import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.report.Figure;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.serve.Settings;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "compare",
    description = {
      "Start Baton and other stores on this host, measure them in turn, and print Markdown tables.",
      "It needs Linux, and the peers' programs on the PATH."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class CompareCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Parameters(
      paramLabel = "CASE",
      description =
          "tcp, tls, values, links, shm, sizes, busy, memory, one-sided, restart, pauses, keys,"
              + " log, disk, idle, replicas, transfers or driver. Default: tcp and shm.")
  private List<String> caseNames = List.of("tcp", "shm");

  @Option(
      names = "--fsync",
      paramLabel = "POLICY",
      split = ",",
      description = "Each case is run with each, on every store. Default: always,everysec.")
  private List<Fsync> policies = List.of(Fsync.ALWAYS, Fsync.EVERYSEC);

  @Option(
      names = "--peers",
      paramLabel = "STORE",
      split = ",",
      description =
          "valkey (the default) or redis, and after it others for tcp and values, such as memcached.")
  private List<Peer> peers = List.of(Peer.VALKEY);

  @Option(
      names = "--baseline",
      paramLabel = "DIR",
      description =
          "The bin/ or scripts/ of another build of Baton, which joins tcp, values and log.")
  private @Nullable Path baseline;

  @Option(
      names = "--rows",
      paramLabel = "REGEX",
      description = "Only the rows whose labels contain a match, such as 'PUT.*always'.")
  private Pattern rows = Pattern.compile("");

  @Option(names = "--rounds", paramLabel = "N", description = "Default: 3.")
  private int rounds = 3;

  @Option(
      names = "--warmup",
      paramLabel = "T",
      description = "Of each run, in a new JVM. Default: 3s.")
  private Duration warmup = Duration.ofSeconds(3);

  @Option(
      names = "--duration",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The measured time of each run. Default: 2s.")
  private Duration duration = Duration.ofSeconds(2);

  @Option(
      names = "--keys",
      paramLabel = "N",
      description = "For the cases about speed. Default: 100000.")
  private int keys = 100_000;

  @Option(
      names = "--value-size",
      paramLabel = "SIZE",
      description = "Unless a case has its own. Default: 64.")
  private String valueSize = "64";

  @Option(
      names = "--entries",
      paramLabel = "N",
      description = "The large stores have so many keys, and ten times as many. Default: 1000000.")
  private int entries = 1_000_000;

  @Option(
      names = "--links",
      paramLabel = "N",
      description = "For links. idle has a fifth as many. Default: 5000.")
  private int links = 5000;

  @Option(
      names = "--max-data",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "Of the store that one-sided fills. Default: a node's.")
  private long maxData = Sizes.parse(Settings.MAX_DATA.defaultText());

  @Override
  public Integer call() throws Exception {
    List<ComparisonCase> cases = caseNames.stream().map(ComparisonCase::parse).toList();
    if (peers.get(0) == Peer.MEMCACHED) {
      throw new UsageException(
          "--peers: the first needs a log, so name valkey or redis before memcached");
    }
    RunFlags.atMost("--entries", entries, Keys.MAX_LOADED / 10);
    UsageException.check(() -> Settings.MAX_DATA.checked(maxData));
    int valueBytes =
        (int) RunFlags.atMost("--value-size", Sizes.parse(valueSize), Limits.MAX_VALUE_BYTES);
    CompareSettings settings =
        new CompareSettings(
            peers,
            baseline,
            warmup,
            duration,
            keys,
            valueBytes,
            entries,
            links,
            maxData,
            line -> RunFlags.parse(line).settings(Defaults.ofThisMachine()));
    PrintWriter out = spec.commandLine().getOut();
    ComparisonCase.printSetup(cases, settings, Loadgen.provenance(spec), out);
    out.printf(
        Locale.ROOT,
        """

        Servers and load generator share the host, on loopback. Unless stated: %,d zipfian keys, %,d B values, and a
        closed loop. A row's label ends in the fsync policy of every store with a log. Figures are medians of %d
        alternating rounds, each %s after %s of warm-up. A ratio is the first column over the one beside it, taken
        within each round.
        """,
        keys,
        valueBytes,
        rounds,
        Durations.spell(duration),
        Durations.spell(warmup));
    RatioTable table = new RatioTable(out, spec.commandLine().getErr(), rounds, rows.asPredicate());
    Figure figure = Defaults.ofThisMachine().emulated() ? Figure.EMULATED : Figure.MEASURED;
    List<String> names = policies.stream().map(Spelling::of).toList();
    for (ComparisonCase each : cases) {
      each.run(settings, names, figure, table);
    }
    if (!table.hasRows()) {
      throw new UsageException("--rows: no row's label matches " + rows);
    }
    return ExitStatus.DONE;
  }
}
