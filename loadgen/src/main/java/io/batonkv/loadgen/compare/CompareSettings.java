package io.batonkv.loadgen.compare;

import io.batonkv.loadgen.bench.RunSettings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The sizes of a comparison, and who takes part.
 *
 * @param peers the first is Valkey or Redis, which every case with a peer uses
 * @param baseline the directory of another build's launchers, or null
 * @param keys how many the cases about speed use
 * @param entries the cases about large stores use this many keys, and ten times as many
 * @param maxData the size of the store that is filled to 90%
 * @param runFlags parses the flags of {@code baton-loadgen run}
 */
public record CompareSettings(
    List<Peer> peers,
    @Nullable Path baseline,
    Duration warmup,
    Duration duration,
    int keys,
    int valueBytes,
    int entries,
    int links,
    long maxData,
    Function<String, RunSettings> runFlags) {

  /** Another store, whose programs are on the PATH. */
  public enum Peer {
    VALKEY("Valkey", "valkey-server"),
    REDIS("Redis", "redis-server"),
    MEMCACHED("memcached", "memcached");

    final String title;
    final String program;

    Peer(String title, String program) {
      this.title = title;
      this.program = program;
    }

    /** One of the programs that come with Valkey and Redis, such as "cli". */
    String tool(String suffix) {
      return title.toLowerCase(Locale.ROOT) + "-" + suffix;
    }
  }
}
