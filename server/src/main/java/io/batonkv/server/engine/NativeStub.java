package io.batonkv.server.engine;

import com.kenai.jffi.internal.StubLoader;
import io.batonkv.server.config.UserFiles;
import io.batonkv.transport.rdma.RdmaHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Loads jffi's native library, through which a node makes its system calls. jffi unpacks it to a
 * file, loads it and removes the file, so it needs a directory that is writable and not noexec.
 * Left to itself it tries only two, and Chronicle hides its failure until the first mmap.
 */
public final class NativeStub {
  private static final String JFFI_DIRECTORY = "jffi.extract.dir";

  /** More than the library takes on any platform. */
  private static final int BYTES = 512 << 10;

  private static boolean loaded;

  private NativeStub() {}

  /**
   * Does nothing once it has succeeded.
   *
   * @param nodeDirectories where the node may write, if the temporary directory does not serve
   */
  public static synchronized void load(@Nullable Path... nodeDirectories) throws IOException {
    if (loaded) {
      return;
    }
    StringJoiner unfit = new StringJoiner("; ");
    Path place = choosePlace(nodeDirectories, unfit);
    if (place != null) {
      System.getProperties().putIfAbsent(JFFI_DIRECTORY, place.toString());
      System.getProperties().putIfAbsent(RdmaHost.UNPACK_DIRECTORY, place.toString());
    }
    // With no place it may still find a library that is installed.
    loaded = StubLoader.isLoaded();
    if (!loaded) {
      throw new IOException(
          place == null
              ? "there is nowhere to unpack a native library and load it: "
                  + unfit
                  + "; name a directory that allows both, with -Djava.io.tmpdir=DIR in BATON_JAVA_OPTS"
              : "cannot load jffi's native library: " + StubLoader.getFailureCause(),
          StubLoader.getFailureCause());
    }
  }

  private static @Nullable Path choosePlace(@Nullable Path[] nodeDirectories, StringJoiner unfit) {
    Stream<Path> places =
        Stream.of(
                Stream.of(Path.of(System.getProperty("java.io.tmpdir"))),
                Stream.of(nodeDirectories).filter(Objects::nonNull),
                Stream.of("", "/var/tmp", "/dev/shm").map(Path::of))
            .flatMap(some -> some);
    for (Path place : places.map(Path::toAbsolutePath).distinct().toList()) {
      try {
        tryPlace(place);
        return place;
      } catch (IOException e) {
        unfit.add(place + ": " + UserFiles.reason(e));
      }
    }
    return null;
  }

  private static void tryPlace(Path place) throws IOException {
    Path file = Files.createTempFile(place, "baton-", ".so");
    try {
      Files.write(file, new byte[BYTES]);
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r-x------"));
      // The owner has execute permission, so only the mount can be refusing it.
      if (!Files.isExecutable(file)) {
        throw new IOException("it is mounted noexec");
      }
    } finally {
      Files.delete(file);
    }
  }
}
