package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Setting;
import io.batonkv.server.serve.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import picocli.CommandLine;

/** Expands a sweep's {@code --vary NAME=A,B} flags and its comma lists into points. */
final class Variations {
  /**
   * One combination of values.
   *
   * @param name the values that differ between points, as flags
   * @param ownNodes how many nodes it starts, unless it aims at running ones
   */
  record Point(String name, Map<String, String> varied, RunSettings settings, int ownNodes) {}

  private static final List<String> RUN_FLAGS =
      List.of(
          "workload",
          "distribution",
          "keys",
          "rate",
          "arrivals",
          "threads",
          "fabric",
          "think",
          "node-cpu",
          "rpc-cost",
          "clients-per-host",
          "loss",
          "jitter",
          "client-pause",
          "worker-pause",
          "pause-gap");

  /** Those of the settings that the tuner leaves alone, but that a modelled node has. */
  private static final Set<Setting<?>> ALSO_MODELLED =
      Set.of(Settings.REGION_SIZE, Settings.MAX_DATA, Settings.LEASE);

  private final RunFlags flags;
  private final Map<String, List<String>> choices = new LinkedHashMap<>();

  /** Changes the flags as it goes. */
  Variations(RunFlags flags, List<String> arguments, CommandLine.ParseResult given) {
    this.flags = flags;
    List<String> known =
        Stream.of(Axes.NAMES, RUN_FLAGS, Settings.all().stream().map(Setting::name).toList())
            .flatMap(List::stream)
            .toList();
    List<String> seen = new ArrayList<>();
    for (String argument : arguments) {
      String[] parts = argument.split("=", 2);
      String name = parts[0].strip();
      if (parts.length < 2 || parts[1].isBlank()) {
        throw new UsageException(
            "--vary: '" + argument + "' has no values: write NAME=A,B, such as spin=0,50us");
      } else if (!known.contains(name)) {
        throw new UsageException(
            "--vary: '"
                + name
                + "' cannot be varied; the nearest that can is "
                + Spelling.nearest(name, known));
      } else if (seen.contains(name) || given.hasMatchedOption("--" + name)) {
        throw new UsageException(
            "--vary: " + name + " is given twice: put all its values in one list");
      }
      seen.add(name);
      if (Axes.NAMES.contains(name)) {
        setFlag(name, parts[1]);
      } else {
        choices.put(name, values(parts[1]));
      }
    }
    flags.axes().forEach((name, list) -> choices.put(name, values(list)));
  }

  private static List<String> values(String list) {
    return Stream.of(list.split(",", -1)).map(String::strip).distinct().toList();
  }

  /** All are checked, so none can be refused after the first has run. */
  List<Point> points(Defaults machine) {
    List<Point> points = new ArrayList<>();
    Set<List<?>> seen = new HashSet<>();
    for (Map<String, String> chosen : combinations()) {
      Map<String, String> varied = new LinkedHashMap<>(chosen);
      varied.keySet().removeAll(Axes.NAMES);
      Axes.Point axes = axesOf(chosen);
      // Two spellings may have one value, and the schedules with no turns have no longest wait.
      if (seen.add(List.of(varied, axes))) {
        varied.entrySet().stream()
            .filter(each -> RUN_FLAGS.contains(each.getKey()))
            .forEach(each -> setFlag(each.getKey(), each.getValue()));
        points.add(point(nameOf(chosen, axes), varied, flags.settings(axes, machine)));
      }
    }
    if (points.stream().map(point -> point.settings().model() == null).distinct().count() > 1) {
      throw new UsageException(
          "--vary: a report is either modelled or not: sweep the model on its own");
    }
    return points;
  }

  private List<Map<String, String>> combinations() {
    List<Map<String, String>> all = List.of(Map.of());
    for (Map.Entry<String, List<String>> choice : choices.entrySet()) {
      List<Map<String, String>> longer = new ArrayList<>();
      for (Map<String, String> chosen : all) {
        for (String value : choice.getValue()) {
          Map<String, String> more = new LinkedHashMap<>(chosen);
          more.put(choice.getKey(), value);
          longer.add(more);
        }
      }
      all = longer;
    }
    return all;
  }

  private Axes.Point axesOf(Map<String, String> chosen) {
    try {
      return Axes.point(chosen);
    } catch (UsageException e) {
      throw Axes.NAMES.stream().anyMatch(this::isList)
          ? new UsageException(e.getMessage() + " (commas separate the values of a list)", e)
          : e;
    }
  }

  private String nameOf(Map<String, String> chosen, Axes.Point axes) {
    StringJoiner words = new StringJoiner(" ");
    chosen.forEach(
        (name, value) -> {
          if (!Axes.NAMES.contains(name)) {
            words.add("--vary " + name + "=" + value);
          } else if (isList(name) && !(name.equals("max-wait") && axes.maxWait() == null)) {
            words.add("--" + name + " " + value);
          }
        });
    return words.toString();
  }

  private boolean isList(String name) {
    return choices.getOrDefault(name, List.of()).size() > 1;
  }

  private static Point point(String name, Map<String, String> varied, RunSettings run) {
    Map<String, String> forNode = new LinkedHashMap<>(varied);
    forNode.keySet().removeAll(RUN_FLAGS);
    if (forNode.isEmpty()) {
      return new Point(name, varied, run, 1);
    }
    NodeSettings own = run.ownNode();
    if (own == null) {
      throw new UsageException(
          "--vary: a running server keeps its settings, so leave out --nodes and --target to vary "
              + String.join(" and ", forNode.keySet()));
    }
    NodeSettings.Builder builder = own.toBuilder();
    List<Setting<?>> settings = forNode.keySet().stream().<Setting<?>>map(Settings::named).toList();
    forNode.forEach((setting, value) -> set(builder, Settings.named(setting), value, run));
    boolean aboutLog =
        Stream.of(Settings.FSYNC, Settings.SNAPSHOT_AFTER, Settings.IN_MEMORY)
            .anyMatch(settings::contains);
    NodeSettings node = UsageException.check(builder::build);
    if (aboutLog && node.dataDir() == null && !node.get(Settings.IN_MEMORY)) {
      node = builder.dataDir(Path.of(System.getProperty("java.io.tmpdir"))).build();
    }
    boolean aboutCopies =
        settings.contains(Settings.REPLICAS) || settings.contains(Settings.MIN_IN_SYNC);
    return new Point(
        name,
        varied,
        run.with(run.plan().seed(), node),
        aboutCopies ? node.get(Settings.REPLICAS) : 1);
  }

  private static void set(
      NodeSettings.Builder node, Setting<?> setting, String value, RunSettings run) {
    try {
      if (setting.equals(Settings.JOIN) || setting.equals(Settings.SECRET_FILE)) {
        throw new UsageException(
            "a run's own node joins nothing else, and has the secret of --secret-file");
      } else if (run.model() != null
          && !setting.tuning().fabrics().contains(run.fabric())
          && !ALSO_MODELLED.contains(setting)) {
        throw new UsageException("a modelled node has no such setting");
      }
      // Commas separate the points, so a value that is itself a list is written a+b.
      node.parse(setting, setting.type().isList() ? value.replace('+', ',') : value);
    } catch (UsageException | IllegalArgumentException e) {
      throw new UsageException("--vary " + setting.name() + ": " + e.getMessage(), e);
    }
  }

  /** A new parser takes the fields' present values for their defaults, so the others stay. */
  private void setFlag(String name, String value) {
    try {
      Loadgen.parser(flags).parseArgs("--" + name + "=" + value);
    } catch (CommandLine.ParameterException e) {
      Throwable cause = e.getCause() instanceof UsageException usage ? usage : e;
      throw new UsageException("--vary " + name + ": " + cause.getMessage(), e);
    }
  }
}
