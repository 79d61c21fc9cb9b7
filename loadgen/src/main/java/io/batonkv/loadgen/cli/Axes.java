package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Units;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.link.Link;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that a sweep takes as comma lists. A run is a sweep of one point. */
final class Axes {
  private static final int MAX_CLIENTS = 1_000_000;

  /**
   * One value of each flag. A null was not given, or does not apply.
   *
   * @param name the values that differ between points, as flags
   */
  record Point(
      String name,
      @Nullable NicProfile nic,
      @Nullable Integer rails,
      @Nullable Integer valueBytes,
      @Nullable Integer depth,
      int clients,
      Schedule schedule,
      @Nullable Duration maxWait) {
    Point with(Schedule other) {
      return new Point(name, nic, rails, valueBytes, depth, clients, other, maxWait);
    }
  }

  /** One value of a list. Its name is the flag and the value, or empty if the list has no other. */
  private record Choice<T>(@Nullable T value, String name) {}

  @Option(
      names = "--clients",
      paramLabel = "N",
      description = "Independent clients, each with one link to each node. Default: 1.")
  private @Nullable String clients;

  @Option(
      names = "--depth",
      paramLabel = "N",
      description = "Operations that each client has in flight. Default: 16, or 8 in the model.")
  private @Nullable String depth;

  @Option(names = "--value-size", paramLabel = "SIZE", description = "0 to 16MiB. Default: 64.")
  private @Nullable String valueSize;

  @Option(
      names = "--schedule",
      paramLabel = "S",
      description = "auto (the default) or off; in the model also stateless or fixed.")
  private @Nullable String schedule;

  @Option(
      names = "--max-wait",
      paramLabel = "T",
      description = "For the run's own node, as in baton server.")
  private @Nullable String maxWait;

  @Option(
      names = "--nic",
      paramLabel = "NIC",
      description = "For the model: cx3, cib, cx5 (the default), cx6, or a profile file.")
  private @Nullable String nic;

  @Option(
      names = "--rails",
      paramLabel = "N",
      description = "For the model: the NICs of the node, and of each client. Default: 1.")
  private @Nullable String rails;

  boolean namesSchedule() {
    return schedule != null;
  }

  /** Every combination, but only {@code auto} is run for each longest wait. */
  List<Point> points() {
    List<Choice<NicProfile>> nics = choices("--nic", nic, NicProfile::of);
    List<Choice<Integer>> widths =
        choices("--rails", rails, text -> (int) Counts.parse(text, 1, Link.MAX_RAILS));
    List<Point> points = new ArrayList<>();
    for (Choice<NicProfile> profile : nics) {
      for (Choice<Integer> width : widths) {
        addPoints(profile, width, points);
      }
    }
    return points;
  }

  private void addPoints(Choice<NicProfile> profile, Choice<Integer> width, List<Point> points) {
    List<Choice<Integer>> sizes = choices("--value-size", valueSize, Axes::valueBytes);
    List<Choice<Integer>> depths = choices("--depth", depth, new Counts()::convert);
    List<Choice<Integer>> counts =
        choices("--clients", clients, text -> (int) Counts.parse(text, 1, MAX_CLIENTS));
    List<Choice<Schedule>> schedules = choices("--schedule", schedule, Schedule::parse);
    List<Choice<Duration>> waits = choices("--max-wait", maxWait, Durations::parse);
    for (Choice<Integer> size : sizes) {
      for (Choice<Integer> deep : depths) {
        for (Choice<Integer> count : counts) {
          for (Choice<Schedule> turns : schedules) {
            Schedule chosen = requireNonNullElse(turns.value(), Schedule.AUTO);
            List<Choice<Duration>> itsWaits =
                chosen == Schedule.AUTO ? waits : List.of(new Choice<>(null, ""));
            for (Choice<Duration> wait : itsWaits) {
              String name =
                  Stream.of(profile, width, size, deep, count, turns, wait)
                      .map(Choice::name)
                      .collect(Collectors.joining());
              points.add(
                  new Point(
                      name.strip(),
                      profile.value(),
                      width.value(),
                      size.value(),
                      deep.value(),
                      requireNonNullElse(count.value(), 1),
                      chosen,
                      wait.value()));
            }
          }
        }
      }
    }
  }

  private static <T> List<Choice<T>> choices(
      String flag, @Nullable String list, Function<String, T> parser) {
    if (list == null) {
      return List.of(new Choice<>(null, ""));
    }
    String[] items = list.split(",", -1);
    Map<T, Choice<T>> distinct = new LinkedHashMap<>();
    for (String item : items) {
      try {
        T value = parser.apply(item.strip());
        distinct.putIfAbsent(
            value, new Choice<>(value, items.length == 1 ? "" : " " + flag + " " + item.strip()));
      } catch (UsageException e) {
        String hint = items.length == 1 ? "" : " (commas separate the values of a list)";
        throw new UsageException(flag + ": " + e.getMessage() + hint, e);
      }
    }
    return List.copyOf(distinct.values());
  }

  private static int valueBytes(String text) {
    long bytes = Sizes.parse(text);
    if (bytes > Limits.MAX_VALUE_BYTES) {
      throw new UsageException(
          Units.count(bytes) + " is over the most, " + Units.count(Limits.MAX_VALUE_BYTES));
    }
    return (int) bytes;
  }
}
