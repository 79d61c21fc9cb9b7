package io.batonkv.loadgen.check;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.bench.Teardown;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives processes wrong clocks and slow disks, and touches no clock or disk of the machine's. It
 * compiles {@code faults.c}, which they preload, and which stands in front of the C library.
 */
public final class FaultLibrary implements AutoCloseable {
  /** A delay that ends only when another is set. */
  static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);

  private static final String COMPILE = "cc -O2 -shared -fPIC -o \"$2\" \"$1\" -ldl";

  /** The loader only warns of a library that it cannot load, so the trial looks at the effect. */
  private static final String TRIAL =
      "test \"$(LD_PRELOAD=$1 CHECK_FAULTS=$2 date +%Y)\" -gt $(($(date +%Y) + 1))";

  private final Path directory = Files.createTempDirectory("baton-faults-");
  private final Path library = directory.resolve("faults.so");

  FaultLibrary() throws IOException, InterruptedException {
    try (InputStream source = FaultLibrary.class.getResourceAsStream("faults.c")) {
      Files.copy(requireNonNull(source), directory.resolve("faults.c"));
      Shell.run(COMPILE, directory.resolve("faults.c"), library);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** Null if the library can be built and preloaded here. */
  public static @Nullable String whyUnavailable() throws InterruptedException {
    try (FaultLibrary trial = new FaultLibrary()) {
      Controls controls = trial.newControls("trial");
      controls.setClockOffset(Duration.ofDays(1000));
      Shell.run(TRIAL, trial.library, controls.file);
      return null;
    } catch (IOException e) {
      return "they need a C compiler, and to preload a library from the temporary directory ("
          + e.getMessage()
          + ")";
    }
  }

  Controls newControls(String name) throws IOException {
    return new Controls(directory.resolve(name));
  }

  @Override
  public void close() throws IOException {
    Teardown.removeTree(directory);
  }

  /** The faults of one node. They outlast its processes, as those of a machine would. */
  final class Controls {
    // The words of the library's struct faults.
    private static final int CLOCK_OFFSET_S = 0;
    private static final int SYNC_DELAY_NS = 1;
    private static final int WRITE_DELAY_NS = 2;
    private static final int CALLS_DELAYED = 3;
    private static final int WORDS = 4;

    private final Path file;
    private final LongBuffer words;

    private Controls(Path file) throws IOException {
      this.file = file;
      try (FileChannel channel = FileChannel.open(file, CREATE_NEW, READ, WRITE)) {
        words =
            channel
                .map(FileChannel.MapMode.READ_WRITE, 0, WORDS * Long.BYTES)
                .order(ByteOrder.nativeOrder())
                .asLongBuffer();
      }
    }

    /** The variables that put a process under these controls. */
    Map<String, String> environment() {
      return Map.of("LD_PRELOAD", library.toString(), "CHECK_FAULTS", file.toString());
    }

    void setClockOffset(Duration offset) {
      words.put(CLOCK_OFFSET_S, offset.toSeconds());
    }

    void setDiskDelays(Duration sync, Duration write) {
      words.put(SYNC_DELAY_NS, sync.toNanos()).put(WRITE_DELAY_NS, write.toNanos());
    }

    long callsDelayed() {
      return words.get(CALLS_DELAYED);
    }
  }
}
