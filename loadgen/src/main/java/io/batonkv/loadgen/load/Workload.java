package io.batonkv.loadgen.load;

import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A named workload or a YCSB file. What it leaves open is null, for a flag or a default to fill.
 *
 * @param operations how many operations to measure
 * @param rate operations a second, in an open loop
 * @param ignoredKeys keys of the file that have no effect here
 */
public record Workload(
    String name,
    Mix mix,
    Distribution distribution,
    @Nullable Integer keys,
    @Nullable Integer valueBytes,
    @Nullable Long operations,
    @Nullable Duration duration,
    @Nullable Long rate,
    List<String> ignoredKeys) {

  /** One operation a nanosecond, the finest step of a loop's clock. */
  public static final long MAX_RATE = 1_000_000_000;

  /**
   * One of YCSB's core workloads by letter, {@code write}, {@code transfer}, or else a YCSB
   * property file.
   */
  public static Workload of(String nameOrFile) {
    String name = nameOrFile.toLowerCase(Locale.ROOT);
    return switch (name) {
      case "a" -> named(name, new Mix(50, 50, 0, 0), Distribution.ZIPFIAN);
      case "b" -> named(name, new Mix(95, 5, 0, 0), Distribution.ZIPFIAN);
      case "c" -> named(name, new Mix(100, 0, 0, 0), Distribution.ZIPFIAN);
      case "d" -> named(name, new Mix(95, 0, 5, 0), Distribution.LATEST);
      case "e" -> named(name, new Mix(0, 0, 5, 0, 0, 95, 100), Distribution.ZIPFIAN);
      case "f" -> named(name, new Mix(50, 0, 0, 50), Distribution.ZIPFIAN);
      case "transfer" -> named(name, Mix.TRANSFERS, Distribution.UNIFORM);
      case "write" -> named(name, new Mix(0, 100, 0, 0), Distribution.ZIPFIAN);
      default -> {
        Path file = UserFiles.path(nameOrFile);
        if (Files.notExists(file)) {
          throw new UsageException(
              "workload '"
                  + nameOrFile
                  + "' is not a letter from a to f, write or transfer, and is not a file");
        }
        yield YcsbFile.read(file);
      }
    };
  }

  private static Workload named(String name, Mix mix, Distribution distribution) {
    return new Workload(name, mix, distribution, null, null, null, null, null, List.of());
  }
}
