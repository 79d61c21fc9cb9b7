package io.batonkv.loadgen.check;

import io.batonkv.loadgen.bench.Teardown;
import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The directory that has every file of a check. */
final class Evidence implements AutoCloseable {
  private final Path directory;
  private volatile boolean kept;

  /** Without a directory it makes a temporary one, which is removed unless {@link #keep}. */
  Evidence(@Nullable Path chosen) throws IOException {
    kept = chosen != null;
    directory = chosen == null ? Files.createTempDirectory("baton-check-") : claim(chosen);
  }

  Path directory() {
    return directory;
  }

  void keep() {
    kept = true;
  }

  boolean isKept() {
    return kept;
  }

  @Override
  public void close() throws IOException {
    if (!kept) {
      Teardown.removeTree(directory);
    }
  }

  /** A check wipes directories in there, so it must have nothing of anyone else's. */
  private static Path claim(Path chosen) {
    try (Stream<Path> files = Files.list(Files.createDirectories(chosen))) {
      if (files.findAny().isPresent()) {
        throw new UsageException("--keep: " + chosen + " is not empty: name a new directory");
      }
      return chosen.toAbsolutePath();
    } catch (IOException e) {
      throw new UsageException("--keep: cannot make the directory " + chosen, e);
    }
  }
}
