package io.batonkv.server.cli;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code baton watch}. */
@Command(
    name = "watch",
    description = {
      "Print each change to the keys under PREFIX, until stopped.",
      "A line is put, the version, the key and the value, or del, the version and the key, with"
          + " tabs between them. They are escaped as by scan."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class WatchCommand implements Callable<Integer> {
  private static final Duration SAVE_INTERVAL = Duration.ofMillis(100);
  private static final int MAX_CURSOR_BYTES = 64 << 10;

  /** A stop waits this long for the last cursor, which a reader that has stalled could hold up. */
  private static final Duration STOP_PATIENCE = Duration.ofSeconds(2);

  @Spec private CommandSpec spec;

  @Parameters(arity = "0..1", paramLabel = "PREFIX", description = "Only keys that start so.")
  private String prefix = "";

  @Option(
      names = "--cursor-file",
      paramLabel = "FILE",
      description = "Keep the watch's place in this file, and go on from there if it exists.")
  private @Nullable Path cursorFile;

  @Option(names = "--count", paramLabel = "N", description = "Exit after so many changes.")
  private long count = Long.MAX_VALUE;

  @Mixin private KeyArguments keys;
  @Mixin private ClientFlags flags;

  private boolean toldOfOutage;

  @Override
  public Integer call() {
    byte[] prefixBytes = keys.prefix(prefix);
    if (count < 0) {
      throw new UsageException("--count is " + count + "; it cannot be negative");
    }
    byte[] cursor =
        cursorFile != null && Files.exists(cursorFile)
            ? UserFiles.read("cursor file", cursorFile, MAX_CURSOR_BYTES)
            : null;
    StopSignal stop = new StopSignal(STOP_PATIENCE);
    int status = ExitStatus.COULD_NOT;
    try (BatonClient client = flags.connect();
        Watch watch = open(client, prefixBytes, cursor)) {
      save(watch);
      Commands.complain(spec.commandLine(), "watching '" + prefix + "'");
      print(watch, stop.received());
      status = ExitStatus.DONE;
    } catch (IOException | RuntimeException e) {
      // Reported here, because after a signal the process ends as soon as it has a status.
      status = Commands.failed(e, spec.commandLine());
    } finally {
      stop.finish(status);
    }
    return status;
  }

  private Watch open(BatonClient client, byte[] prefixBytes, byte @Nullable [] cursor) {
    try {
      return cursor == null ? client.watch(prefixBytes) : client.watch(prefixBytes, cursor);
    } catch (InvalidRequestException e) {
      throw new UsageException("cannot go on from " + cursorFile + ": " + e.getMessage(), e);
    }
  }

  /** The cursor is saved only after its lines are out, so a crash repeats some and loses none. */
  private void print(Watch watch, Future<?> stopped) throws IOException {
    Stdout out = new Stdout();
    long savedAtNs = System.nanoTime();
    long saved = 0;
    for (long printed = 0; printed < count && !stopped.isDone(); ) {
      Change change = poll(watch);
      if (change != null && !print(out, change)) {
        return;
      }
      printed += change == null ? 0 : 1;
      if (printed > saved && System.nanoTime() - savedAtNs >= SAVE_INTERVAL.toNanos()) {
        save(watch);
        saved = printed;
        savedAtNs = System.nanoTime();
      }
    }
    save(watch);
  }

  /** Returns false if the pipe's reader has had enough. */
  private static boolean print(Stdout out, Change change) throws IOException {
    byte[] value = change.value();
    String fields = "\t" + change.version() + "\t" + Printable.bytes(change.key());
    try {
      out.line(value == null ? "del" + fields : "put" + fields + "\t" + Printable.bytes(value));
      out.flush();
      return true;
    } catch (IOException e) {
      if (Stdout.isPipe()) {
        return false;
      }
      throw new IOException("cannot write the change: " + e.getMessage(), e);
    }
  }

  private @Nullable Change poll(Watch watch) {
    try {
      Change change = watch.poll(SAVE_INTERVAL);
      toldOfOutage &= change == null;
      return change;
    } catch (UnavailableException e) {
      if (!toldOfOutage) {
        Commands.complain(spec.commandLine(), e.getMessage() + "; still trying");
      }
      toldOfOutage = true;
      return null;
    }
  }

  private void save(Watch watch) throws IOException {
    if (cursorFile == null) {
      return;
    }
    Path file = cursorFile.toAbsolutePath();
    try {
      AtomicFile.replace(
          LocalDisk.existing(file.resolveSibling("")),
          file.getFileName().toString(),
          watch.cursor());
    } catch (IOException e) {
      throw new IOException(
          "cannot save the cursor in " + cursorFile + ": " + UserFiles.reason(e), e);
    }
  }
}
