package io.batonkv.loadgen.ycsb;

import io.batonkv.loadgen.load.Workload;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import site.ycsb.Client;

/**
 * Runs YCSB's own client on the binding. That client always exits with 0, so a shutdown hook sets
 * the status from its report.
 */
public final class YcsbRun {
  private YcsbRun() {}

  /**
   * Ends the process, unless it throws. {@code printError} is given the reason for a status other
   * than 0.
   */
  public static void run(
      @Nullable String mix, List<String> arguments, Consumer<String> printError) {
    Properties given = propertiesIn(arguments);
    if (mix == null && !given.containsKey(Client.WORKLOAD_PROPERTY)) {
      throw new UsageException("there is no workload: give --workload, from a to f, or -P FILE");
    }
    List<String> all = new ArrayList<>(List.of("-db", BatonBinding.class.getName()));
    Map<String, String> core = mix == null ? Map.of() : coreWorkload(mix);
    core.forEach(
        (name, value) -> {
          if (!given.containsKey(name)) {
            all.addAll(List.of("-p", name + "=" + value));
          }
        });
    all.addAll(arguments);
    if (given.containsKey(Client.EXPORTER_PROPERTY)) {
      CountingExporter.passTo(given.getProperty(Client.EXPORTER_PROPERTY));
    }
    all.addAll(List.of("-p", Client.EXPORTER_PROPERTY + "=" + CountingExporter.class.getName()));

    // Connecting first gives one line for a failure, rather than a stack trace from each thread.
    SharedClient shared = SharedClient.join(given);
    System.err.println(shared.client);
    Thread exitHook = new Thread(() -> exitByReport(printError), "ycsb-exit-status");
    Runtime.getRuntime().addShutdownHook(exitHook);
    try {
      Client.main(all.toArray(String[]::new));
    } finally {
      Runtime.getRuntime().removeShutdownHook(exitHook);
      shared.leave();
    }
  }

  /** The properties of one of YCSB's core workloads, whose files its jar lacks. */
  private static Map<String, String> coreWorkload(String letter) {
    if (!letter.matches("(?i)[a-f]")) {
      throw new UsageException("workload '" + letter + "' is unknown: use a letter from a to f");
    }
    Workload core = Workload.of(letter);
    return new TreeMap<>(
        Map.of(
            "workload",
            "site.ycsb.workloads.CoreWorkload",
            "recordcount",
            "1000",
            "operationcount",
            "1000",
            "requestdistribution",
            Spelling.of(core.distribution()),
            "readproportion",
            Double.toString(core.mix().read()),
            "updateproportion",
            Double.toString(core.mix().update()),
            "insertproportion",
            Double.toString(core.mix().insert()),
            "scanproportion",
            Double.toString(core.mix().range()),
            "maxscanlength",
            Integer.toString(core.mix().hasRanges() ? core.mix().longestRange() : 1000),
            "readmodifywriteproportion",
            Double.toString(core.mix().readModifyWrite())));
  }

  private static void exitByReport(Consumer<String> printError) {
    OptionalLong failures = CountingExporter.failures();
    if (failures.isEmpty()) {
      printError.accept("YCSB ended without a report");
      Runtime.getRuntime().halt(ExitStatus.COULD_NOT);
    } else if (failures.getAsLong() > 0) {
      printError.accept(
          failures.getAsLong()
              + " operations or checks did not return OK; see the report's Return= lines");
      Runtime.getRuntime().halt(ExitStatus.NEGATIVE);
    }
  }

  /** As YCSB will read them: {@code -p} beats {@code -P}, and otherwise the later wins. */
  private static Properties propertiesIn(List<String> arguments) {
    Properties files = new Properties();
    Properties flags = new Properties();
    for (Iterator<String> words = arguments.iterator(); words.hasNext(); ) {
      String flag = words.next();
      switch (flag) {
        case "-load", "-t", "-s" -> {}
        case "-l", "-db" -> valueOf(flag, words);
        case "-threads" -> checkCount(flag, valueOf(flag, words), 1);
        case "-target" -> checkCount(flag, valueOf(flag, words), 0);
        case "-P" -> load(files, valueOf(flag, words));
        case "-p" -> {
          String[] pair = valueOf(flag, words).split("=", 2);
          if (pair.length < 2) {
            throw new UsageException("-p takes NAME=VALUE, not '" + pair[0] + "'");
          }
          flags.setProperty(pair[0], pair[1]);
        }
        default ->
            throw new UsageException(
                "YCSB has no argument '" + flag + "'; see baton-loadgen ycsb --help");
      }
    }
    files.putAll(flags);
    return files;
  }

  private static String valueOf(String flag, Iterator<String> words) {
    if (!words.hasNext()) {
      throw new UsageException(flag + " needs a value");
    }
    return words.next();
  }

  private static void checkCount(String flag, String text, int min) {
    try {
      Counts.parse(text, min, Integer.MAX_VALUE);
    } catch (UsageException e) {
      throw new UsageException(flag + ": " + e.getMessage(), e);
    }
  }

  private static void load(Properties into, String file) {
    try (InputStream in = new FileInputStream(file)) {
      into.load(in);
    } catch (IOException | IllegalArgumentException e) {
      throw new UsageException("cannot read the properties of -P: " + e.getMessage());
    }
  }
}
