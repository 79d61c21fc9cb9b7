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
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that a sweep takes as comma lists. A run is a sweep of one point. */
final class Axes {
  /** A sweep goes through the later ones first. */
  static final List<String> NAMES =
      List.of("nic", "rails", "value-size", "depth", "clients", "schedule", "max-wait");

  private static final int MAX_CLIENTS = 1_000_000;

  /** One value of each flag. A null was not given, or does not apply. */
  record Point(
      @Nullable NicProfile nic,
      @Nullable Integer rails,
      @Nullable Integer valueBytes,
      @Nullable Integer depth,
      int clients,
      Schedule schedule,
      @Nullable Duration maxWait) {}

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
      description =
          "auto (the default), off, turns or datagrams; in the model also stateless or fixed.")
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

  /** The text of each flag that was given, by name. */
  Map<String, String> given() {
    List<@Nullable String> texts =
        Arrays.asList(nic, rails, valueSize, depth, clients, schedule, maxWait);
    Map<String, String> given = new LinkedHashMap<>();
    IntStream.range(0, NAMES.size())
        .forEach(i -> given.compute(NAMES.get(i), (name, none) -> texts.get(i)));
    return given;
  }

  /** Takes one value for each flag. Only a schedule with turns has a longest wait. */
  static Point point(Map<String, String> texts) {
    Schedule schedule =
        requireNonNullElse(parse(texts, "schedule", Schedule::parse), Schedule.AUTO);
    Duration maxWait = parse(texts, "max-wait", Durations::parse);
    return new Point(
        parse(texts, "nic", NicProfile::of),
        parse(texts, "rails", upTo(Link.MAX_RAILS)),
        parse(texts, "value-size", Axes::valueBytes),
        parse(texts, "depth", upTo(Integer.MAX_VALUE)),
        requireNonNullElse(parse(texts, "clients", upTo(MAX_CLIENTS)), 1),
        schedule,
        schedule.grantsTurns() ? maxWait : null);
  }

  private static <T> @Nullable T parse(
      Map<String, String> texts, String name, Function<String, T> parser) {
    String text = texts.get(name);
    if (text != null && text.contains(",")) {
      throw new UsageException(
          "--"
              + name
              + ": commas separate the values of a list, and this command takes one: use sweep");
    }
    try {
      return text == null ? null : parser.apply(text.strip());
    } catch (UsageException e) {
      throw new UsageException("--" + name + ": " + e.getMessage(), e);
    }
  }

  private static Function<String, Integer> upTo(int max) {
    return text -> (int) Counts.parse(text, 1, max);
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
