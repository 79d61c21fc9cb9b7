package io.batonkv.server.cli;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A subcommand that makes one connection, does one thing with it, and ends. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
abstract class DataCommand implements Callable<Integer> {
  /** What to do once connected. Returns the exit status. */
  interface Action {
    int run(BatonClient client, Stdout out) throws IOException;
  }

  @Spec private CommandSpec spec;
  @Mixin private KeyArguments keys;
  @Mixin private ClientFlags flags;

  /** Checks the arguments, so that wrong usage is reported whether or not a node is there. */
  abstract Action prepare();

  @Override
  public final Integer call() throws IOException {
    Action action = prepare();
    try (BatonClient client = flags.connect()) {
      Stdout out = new Stdout();
      int status = action.run(client, out);
      out.flush();
      return status;
    } catch (IOException e) {
      if (Stdout.isPipe()) {
        return ExitStatus.DONE;
      }
      throw new IOException("cannot write the result: " + e.getMessage(), e);
    }
  }

  final byte[] key(String argument) {
    return keys.key(argument);
  }

  final byte[] prefix(String argument) {
    return keys.prefix(argument);
  }

  final byte[] bound(String argument) {
    return keys.bound(argument);
  }

  final void complain(String message) {
    Commands.complain(spec.commandLine(), message);
  }

  final int absent(String key) {
    return negative(keys.describeAbsent(key));
  }

  final int negative(String why) {
    complain(why);
    return ExitStatus.NEGATIVE;
  }

  final int lacksVersion(String key, long version) {
    return negative("key '" + key + "' is absent, or its version is not " + version);
  }

  /** It fails unchecked, since an action's {@link IOException} is taken for one of its output. */
  final Instant nodeTime() {
    try {
      return flags.target().nodeTime();
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  private static void checkVersion(@Nullable Long version) {
    if (version != null && version <= 0) {
      throw new UsageException("--if-version is " + version + "; versions are positive");
    }
  }

  private static int print(Iterable<Entry> entries, Stdout out) throws IOException {
    for (Entry entry : entries) {
      out.line(Printable.bytes(entry.key()) + "\t" + Printable.bytes(entry.value()));
    }
    return ExitStatus.DONE;
  }

  @Command(
      name = "get",
      description = "Print a value: its exact bytes, or on a terminal as one escaped line.")
  static final class Get extends DataCommand {
    @Parameters(paramLabel = "KEY")
    private String key = "";

    @Option(
        names = "--show-version",
        description = "Print the value's version on a line before it.")
    private boolean showVersion;

    @Option(
        names = "--expire",
        paramLabel = "T",
        converter = Durations.Positive.class,
        description = "Also have the key expire after this long.")
    private @Nullable Duration expire;

    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      if (showVersion && expire != null) {
        throw new UsageException("give --show-version or --expire, not both");
      }
      return (client, out) -> {
        Entry entry = expire == null ? client.getEntry(keyBytes) : null;
        byte[] value =
            expire != null
                ? client.getAndExpire(keyBytes, expire)
                : entry == null ? null : entry.value();
        if (value == null) {
          return absent(key);
        }
        if (showVersion && entry != null) {
          out.line(Long.toString(entry.version()));
        }
        if (Stdout.isTerminal()) {
          out.line(Printable.bytes(value));
        } else {
          out.write(value);
        }
        return ExitStatus.DONE;
      };
    }
  }

  @Command(name = "put", description = "Set a key to VALUE, or else to all of --file or stdin.")
  static final class Put extends DataCommand {
    @Parameters(index = "0", paramLabel = "KEY")
    private String key = "";

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "VALUE",
        description = "Put -- before a key or value that starts with a dash.")
    private @Nullable String value;

    @Option(names = "--file", paramLabel = "FILE", description = "Take the value from this file.")
    private @Nullable Path file;

    @Option(
        names = "--ttl",
        paramLabel = "T",
        converter = Durations.Positive.class,
        description = "Expire the key after this long, such as 500ms or 10s.")
    private @Nullable Duration ttl;

    @Option(
        names = "--if-absent",
        description = "Only if the key is absent. Prints the new version.")
    private boolean ifAbsent;

    @Option(
        names = "--if-version",
        paramLabel = "N",
        description = "Only if the key has this version. Prints the new one.")
    private @Nullable Long ifVersion;

    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      checkVersion(ifVersion);
      if (ifAbsent && ifVersion != null) {
        throw new UsageException("give --if-absent or --if-version, not both");
      }
      byte[] valueBytes = value();
      return (client, out) -> {
        if (ifAbsent || ifVersion != null) {
          return putIf(client, keyBytes, valueBytes, out);
        } else if (ttl == null) {
          client.put(keyBytes, valueBytes);
        } else {
          client.put(keyBytes, valueBytes, ttl);
        }
        return ExitStatus.DONE;
      };
    }

    private int putIf(BatonClient client, byte[] keyBytes, byte[] valueBytes, Stdout out)
        throws IOException {
      OptionalLong version;
      if (ifVersion == null) {
        version =
            ttl == null
                ? client.putIfAbsent(keyBytes, valueBytes)
                : client.putIfAbsent(keyBytes, valueBytes, ttl);
      } else {
        version =
            ttl == null
                ? client.compareAndSet(keyBytes, ifVersion, valueBytes)
                : client.compareAndSet(keyBytes, ifVersion, valueBytes, ttl);
      }
      if (version.isEmpty()) {
        return ifVersion == null
            ? negative("key '" + key + "' is present")
            : lacksVersion(key, ifVersion);
      }
      out.line(Long.toString(version.getAsLong()));
      return ExitStatus.DONE;
    }

    private byte[] value() {
      if (value != null && file != null) {
        throw new UsageException("give VALUE or --file, not both");
      }
      if (value != null) {
        return KeyArguments.utf8("the value", value);
      }
      return file != null && !UserFiles.isStandardStream(file)
          ? UserFiles.read("value file", file, Limits.MAX_VALUE_BYTES)
          : UserFiles.readStdin("the value", Limits.MAX_VALUE_BYTES);
    }
  }

  @Command(name = "del", description = "Remove a key.")
  static final class Delete extends DataCommand {
    @Parameters(paramLabel = "KEY")
    private String key = "";

    @Option(
        names = "--if-version",
        paramLabel = "N",
        description = "Only if the key has this version.")
    private @Nullable Long ifVersion;

    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      checkVersion(ifVersion);
      Long version = ifVersion;
      if (version != null) {
        return (client, out) ->
            client.delete(keyBytes, version) ? ExitStatus.DONE : lacksVersion(key, version);
      }
      return (client, out) -> client.delete(keyBytes) ? ExitStatus.DONE : absent(key);
    }
  }

  @Command(
      name = "incr",
      description = "Add to a decimal integer, and print the sum. An absent key counts as 0.")
  static final class Increment extends DataCommand {
    @Parameters(paramLabel = "KEY")
    private String key = "";

    @Option(names = "--by", paramLabel = "N", description = "May be negative. Default: 1.")
    private long by = 1;

    @Option(
        names = "--ttl",
        paramLabel = "T",
        converter = Durations.Positive.class,
        description = "If this creates the key, expire it after this long.")
    private @Nullable Duration ttl;

    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      return (client, out) -> {
        out.line(
            Long.toString(
                ttl == null
                    ? client.increment(keyBytes, by)
                    : client.increment(keyBytes, by, ttl)));
        return ExitStatus.DONE;
      };
    }
  }

  @Command(
      name = "scan",
      description = {
        "Print entries in no order, one a line: the key, a tab and the value.",
        "Backslashes, control characters and bytes that are not UTF-8 are escaped."
      })
  static final class Scan extends DataCommand {
    @Parameters(arity = "0..1", paramLabel = "PREFIX", description = "Only keys that start so.")
    private String prefix = "";

    @Override
    Action prepare() {
      byte[] prefixBytes = prefix(prefix);
      return (client, out) -> print(client.scan(prefixBytes), out);
    }
  }

  @Command(
      name = "range",
      description = {
        "Print entries in the order of their keys' bytes, as scan prints them.",
        "A node builds an index for the first range, which counts towards its --max-data."
      })
  static final class Range extends DataCommand {
    @Parameters(
        index = "0",
        arity = "0..1",
        paramLabel = "FROM",
        description = "The lowest key, which is included. Empty or left out for no bound.")
    private String from = "";

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "TO",
        description = "Only keys below this one. Empty or left out for no bound.")
    private String to = "";

    @Option(
        names = "--limit",
        paramLabel = "N",
        converter = Counts.class,
        description = "Print at most so many entries.")
    private @Nullable Integer limit;

    @Option(
        names = "--reverse",
        description = "Begin with the highest key. FROM is still the lower bound.")
    private boolean reverse;

    @Override
    Action prepare() {
      byte[] low = bound(from);
      byte[] high = to.isEmpty() ? null : bound(to);
      if (high != null && Arrays.compareUnsigned(low, high) > 0) {
        complain(
            "no key is in the range, since FROM is above TO; FROM is the lower bound even with --reverse");
      }
      KeyRange ascending = KeyRange.of(low, high).limit(limit == null ? Long.MAX_VALUE : limit);
      return (client, out) -> print(client.range(reverse ? ascending.reversed() : ascending), out);
    }
  }
}
