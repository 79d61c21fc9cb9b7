package io.batonkv.server.cli;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.cluster.ViewRequest;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Json;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.stats.SlowLog;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A subcommand that puts one question to every node, and prints their answers together. */
abstract class ViewCommand extends ClusterCommand.AdminCommand {
  private static final String NONE = "-";

  @Option(names = "--json", description = "As one JSON object.")
  private boolean json;

  abstract ViewRequest request();

  /** Takes the nodes that have answered. */
  abstract List<String> text(List<Fields> nodes);

  @Override
  final List<String> run(AdminClient admin) throws IOException {
    List<Map<String, Object>> answers = admin.view(request());
    if (json) {
      return Json.of(Map.of("nodes", answers)).lines().toList();
    }
    List<Fields> nodes = answers.stream().map(Fields::new).toList();
    List<String> lines =
        new ArrayList<>(text(nodes.stream().filter(node -> !node.has("error")).toList()));
    nodes.stream()
        .filter(node -> node.has("error"))
        .map(node -> "warning: no answer from " + node.text("address") + ": " + node.text("error"))
        .forEach(lines::add);
    return lines;
  }

  @Command(
      name = "stats",
      description = {
        "Print each node's requests, hits, latencies, sync times and replication lag.",
        "With --json, print all of its metrics."
      })
  static final class Stats extends ViewCommand {
    @Mixin private Interval interval = new Interval();

    @Override
    ViewRequest request() {
      return new ViewRequest(ViewRequest.Subject.STATS, interval.over, 0);
    }

    @Override
    List<String> text(List<Fields> nodes) {
      Columns counts =
          new Columns(
              "node,>over,>clients,>requests,>hits,>misses,>hit rate,>data,>evicted,>slow,>pauses,>leases lost");
      Columns times = new Columns("node,time of,>count,>mean,>p50,>p99,>max,>behind");
      for (Fields node : nodes) {
        Fields metrics = node.object("metrics");
        long hits = metrics.count("gets.rpc.hits") + metrics.count("gets.one.sided.hits");
        long misses = metrics.count("gets.rpc.misses") + metrics.count("gets.one.sided.misses");
        counts.add(
            node.text("address"),
            time(1e6 * node.number("seconds")),
            metrics.count("links.open"),
            metrics.map.keySet().stream()
                .filter(name -> name.matches("requests\\.(?!lease|forwarded)\\w+"))
                .mapToLong(metrics::count)
                .sum(),
            hits,
            misses,
            hits + misses == 0 ? NONE : "%.1f%%".formatted(100.0 * hits / (hits + misses)),
            Sizes.format(metrics.count("data.used.bytes")),
            metrics.count("entries.evicted"),
            metrics.count("slow.requests"),
            metrics.count("slow.pauses"),
            metrics.count("lease.lost"));
        Fields histograms = node.object("histograms");
        for (String name : histograms.map.keySet()) {
          Fields each = histograms.object(name);
          String behind = name.replace(".lag.micros", ".behind");
          if (each.count("count") > 0 || metrics.has(behind)) {
            times.add(
                node.text("address"),
                Printable.text(name.replace(".micros", "")),
                each.count("count"),
                time(each.number("meanMicros")),
                time(each.number("p50Micros")),
                time(each.number("p99Micros")),
                time(each.number("maxMicros")),
                metrics.has(behind) ? metrics.count(behind) : NONE);
          }
        }
      }
      return Stream.of(counts.lines(), List.of(""), times.lines()).flatMap(List::stream).toList();
    }
  }

  @Command(name = "clients", description = "Print the clients of each node, the costliest first.")
  static final class Clients extends ViewCommand {
    @Mixin private Interval interval = new Interval();
    @Mixin private Limit limit = new Limit();

    @Override
    ViewRequest request() {
      return new ViewRequest(ViewRequest.Subject.CLIENTS, interval.over, limit.most);
    }

    @Override
    List<String> text(List<Fields> nodes) {
      Columns table =
          new Columns("node,client,fabric,>connected,>work,>requests,>writes,>one-sided,>in,>out");
      List<Row> rows = rows(nodes, "clients");
      rows.sort(Comparator.comparingLong(row -> -row.fields.count("workMicros")));
      for (Row row : rows) {
        Fields client = row.fields;
        table.add(
            row.node,
            client.text("client"),
            client.text("fabric"),
            time(1e6 * client.number("connectedSeconds")),
            time(client.number("workMicros")),
            client.count("requests"),
            client.count("writes"),
            client.count("oneSidedGets"),
            Sizes.format(client.count("bytesIn")),
            Sizes.format(client.count("bytesOut")));
      }
      List<String> lines = new ArrayList<>(table.lines());
      long more = nodes.stream().mapToLong(node -> node.count("connected")).sum() - rows.size();
      if (more > 0) {
        lines.add("and " + more + " more, which a higher --limit shows");
      }
      return lines;
    }
  }

  @Command(
      name = "slowlog",
      description =
          "Print each node's latest requests and pauses that took --slow-after or longer, the newest first.")
  static final class Slow extends ViewCommand {
    @Mixin private Limit limit = new Limit();

    @Override
    ViewRequest request() {
      return new ViewRequest(ViewRequest.Subject.SLOW_LOG, Duration.ZERO, limit.most);
    }

    @Override
    List<String> text(List<Fields> nodes) {
      Columns table = new Columns("at,node,operation,>took,>log,>copies,client,key");
      List<Row> rows = rows(nodes, "slow");
      rows.sort(
          Comparator.comparing(
              row -> Instant.parse(row.fields.text("at")), Comparator.reverseOrder()));
      for (Row row : rows) {
        Fields slow = row.fields;
        table.add(
            slow.text("at"),
            row.node,
            slow.text("operation"),
            time(slow.number("micros")),
            time(slow.number("logMicros")),
            time(slow.number("copiesMicros")),
            slow.text("client"),
            slow.text("key") + (slow.count("keyBytes") > SlowLog.MAX_KEY_BYTES ? "..." : ""));
      }
      return table.lines();
    }
  }

  static final class Interval implements ITypeConverter<Duration> {
    @Option(
        names = "--over",
        paramLabel = "T",
        converter = Interval.class,
        description = "Count only what happens in the next T, up to 1m. Default: all so far.")
    private Duration over = Duration.ZERO;

    @Override
    public Duration convert(String text) {
      Duration time = Durations.parse(text);
      if (time.toMillis() == 0 || time.compareTo(ViewRequest.MAX_INTERVAL) > 0) {
        throw new UsageException("'" + text + "' is out of range: use 1ms to 1m");
      }
      return time;
    }
  }

  static final class Limit implements ITypeConverter<Integer> {
    @Option(
        names = "--limit",
        paramLabel = "N",
        converter = Limit.class,
        description = "The most for each node. Default: 20.")
    private int most = 20;

    @Override
    public Integer convert(String text) {
      return (int) Counts.parse(text, 1, ViewRequest.MAX_LIMIT);
    }
  }

  private static List<Row> rows(List<Fields> nodes, String name) {
    List<Row> rows = new ArrayList<>();
    for (Fields node : nodes) {
      for (Object each : (List<?>) node.get(name)) {
        rows.add(new Row(node.text("address"), Fields.of(each)));
      }
    }
    return rows;
  }

  /** To three figures or so. */
  private static String time(double micros) {
    if (micros == 0) {
      return NONE;
    }
    double number = micros >= 1e6 ? micros / 1e6 : micros >= 1e3 ? micros / 1e3 : micros;
    return String.format(Locale.ROOT, number < 100 ? "%.1f" : "%.0f", number).replace(".0", "")
        + (micros >= 1e6 ? " s" : micros >= 1e3 ? " ms" : " us");
  }

  private record Row(String node, Fields fields) {}

  /** A JSON object. */
  record Fields(Map<String, Object> map) {
    @SuppressWarnings("unchecked") // JSON's names are strings.
    static Fields of(Object object) {
      return new Fields((Map<String, Object>) object);
    }

    boolean has(String name) {
      return map.get(name) != null;
    }

    Object get(String name) {
      return requireNonNull(map.get(name), name);
    }

    Fields object(String name) {
      return of(get(name));
    }

    String text(String name) {
      return has(name) ? Printable.text(get(name).toString()) : NONE;
    }

    long count(String name) {
      return ((Number) get(name)).longValue();
    }

    double number(String name) {
      return ((Number) get(name)).doubleValue();
    }
  }

  /** A table of text, each of whose columns is as wide as it must be. */
  private static final class Columns {
    private final List<String> headings;
    private final List<List<String>> rows = new ArrayList<>();

    /** Commas part the headings. One that begins with {@code >} is aligned to the right. */
    Columns(String headings) {
      this.headings = List.of(headings.split(",", -1));
      rows.add(List.of(headings.replace(">", "").split(",", -1)));
    }

    void add(Object... cells) {
      rows.add(Stream.of(cells).map(String::valueOf).toList());
    }

    List<String> lines() {
      String format =
          IntStream.range(0, headings.size())
              .mapToObj(i -> (headings.get(i).startsWith(">") ? "%" : "%-") + width(i) + "s")
              .collect(Collectors.joining("  "));
      return rows.stream().map(row -> format.formatted(row.toArray()).stripTrailing()).toList();
    }

    private int width(int column) {
      return rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow();
    }
  }
}
