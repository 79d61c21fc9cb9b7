package io.batonkv.loadgen.model;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.PropertiesFile;
import io.batonkv.server.config.Property;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a {@link NicProfile} from properties. Every key is required, so none is guessed. */
final class ProfileFile {
  private static final List<String> KEYS =
      List.of("hit", "miss", "cache-entries", "latency", "bandwidth");

  /** The b must be small: GB/s would be eight times as much. */
  private static final Pattern GIGABITS =
      Pattern.compile("(\\d{1,6}(?:\\.\\d+)?)\\h*[Gg](?:b/s|bps|bit/s)");

  private static final double MIN_GIGABITS = 0.001;
  private static final Duration MAX_TIME = Duration.ofMillis(1);

  private ProfileFile() {}

  static NicProfile builtIn(String name) {
    Properties properties = new Properties();
    try (InputStream in = ProfileFile.class.getResourceAsStream(name + ".properties")) {
      properties.load(requireNonNull(in, name));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Map<String, Property> settings = new HashMap<>();
    for (String key : properties.stringPropertyNames()) {
      settings.put(key, new Property(key, properties.getProperty(key), name));
    }
    return parse(name, settings);
  }

  static NicProfile read(String name) {
    Path file = UserFiles.path(name);
    if (Files.notExists(file)) {
      throw new UsageException(
          "'%s' is not one of %s, and is not a file"
              .formatted(name, String.join(", ", NicProfile.BUILT_IN)));
    }
    return parse(name, PropertiesFile.read("NIC profile", file));
  }

  private static NicProfile parse(String name, Map<String, Property> settings) {
    for (Property property : settings.values()) {
      if (!KEYS.contains(property.key())) {
        throw property.refuseKey(KEYS);
      }
    }
    List<String> missing = KEYS.stream().filter(key -> !settings.containsKey(key)).toList();
    if (!missing.isEmpty()) {
      throw new UsageException(
          name
              + " lacks "
              + String.join(", ", missing)
              + ": a NIC profile has lines such as hit=27ns, miss=28ns, cache-entries=940,"
              + " latency=1us and bandwidth=100Gb/s");
    }
    Function<String, Property> property = key -> requireNonNull(settings.get(key));
    return new NicProfile(
        name,
        property.apply("hit").as(text -> nanos(text, 1)),
        property.apply("miss").as(text -> nanos(text, 0)),
        property.apply("cache-entries").as(new Counts()::convert),
        property.apply("latency").as(text -> nanos(text, 0)),
        property.apply("bandwidth").as(ProfileFile::gigabits));
  }

  private static long nanos(String text, long minNs) {
    Duration time = Durations.parse(text);
    if (time.toNanos() < minNs || time.compareTo(MAX_TIME) > 0) {
      throw new UsageException("'" + text + "' is out of range: use " + minNs + "ns to 1ms");
    }
    return time.toNanos();
  }

  private static double gigabits(String text) {
    Matcher rate = GIGABITS.matcher(text);
    if (!rate.matches() || Double.parseDouble(rate.group(1)) < MIN_GIGABITS) {
      throw new UsageException(
          "'" + text + "' is not a bandwidth: write gigabits, at least 0.001, such as 100Gb/s");
    }
    return Double.parseDouble(rate.group(1));
  }
}
