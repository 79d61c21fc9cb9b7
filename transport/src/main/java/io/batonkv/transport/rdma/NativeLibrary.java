package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaVerbs;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/**
 * Loads {@code libdisni.so}, the native half of DiSNI.
 *
 * <p>Call {@link #load} before any use of DiSNI. DiSNI looks for the library in a static
 * initialiser, so its own failure names no fix and lasts for the life of the JVM.
 */
final class NativeLibrary {
  private static final String FILE_NAME = "libdisni.so";

  private static boolean loaded;

  private NativeLibrary() {}

  /**
   * Loads the library on {@code java.library.path} if there is one, and otherwise the one in
   * Baton's jar. Does nothing once it has succeeded.
   *
   * @throws IOException with the cause and its fix, when this JVM cannot use DiSNI
   */
  static synchronized void load() throws IOException {
    if (loaded) {
      return;
    }
    requireJvmFlag();
    Optional<Path> installed = findOnLibraryPath();
    if (installed.isPresent()) {
      link(installed.get(), "Replace it, or take it off java.library.path to use Baton's own.");
    } else {
      loadFromJar();
    }
    loaded = true;
  }

  /**
   * Has librdmacm close each device that is gone, once no id is on it. Left alone it does so only
   * on meeting a new device, and until then the deletion of a software device waits.
   */
  static void closeRemovedDevices() {
    try {
      rescanDevices();
    } catch (UnsatisfiedLinkError e) {
      LoggerFactory.getLogger(NativeLibrary.class)
          .debug("DiSNI's own library cannot close a removed device", e);
    }
  }

  private static native void rescanDevices();

  private static void requireJvmFlag() throws IOException {
    Module disni = RdmaVerbs.class.getModule();
    if (!Object.class.getModule().isExported("sun.nio.ch", disni)) {
      throw new IOException(
          "RDMA needs a JVM flag that is missing. Start java with --add-exports"
              + " java.base/sun.nio.ch="
              + (disni.isNamed() ? disni.getName() : "ALL-UNNAMED"));
    }
  }

  static Optional<Path> findOnLibraryPath() {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(System.getProperty("java.library.path", ""))
        .filter(directory -> !directory.isEmpty())
        .map(directory -> Path.of(directory, FILE_NAME).toAbsolutePath())
        .filter(Files::isRegularFile)
        .findFirst();
  }

  private static void loadFromJar() throws IOException {
    Path file = unpack(readFromJar());
    try {
      // The owner has execute permission, so only the mount can be refusing it.
      if (!Files.isExecutable(file)) {
        throw new IOException(
            "Cannot load "
                + FILE_NAME
                + " from the temporary directory "
                + file.getParent()
                + ", which is mounted noexec. Name another with -Djava.io.tmpdir=DIR.");
      }
      link(file, "Build Baton on this machine, or put a " + FILE_NAME + " on java.library.path.");
    } finally {
      // The mapping outlives the name, so a killed JVM leaves nothing behind.
      Files.deleteIfExists(file);
    }
  }

  private static byte[] readFromJar() throws IOException {
    String os = System.getProperty("os.name", "").toLowerCase(Locale.ROOT);
    if (!os.equals("linux")) {
      throw new IOException("RDMA needs Linux, and this is " + os + ". Use the tcp fabric.");
    }
    String platform = os + "-" + System.getProperty("os.arch");
    try (InputStream in = NativeLibrary.class.getResourceAsStream(platform + "/" + FILE_NAME)) {
      if (in == null) {
        throw new IOException(
            "This build of Baton has no "
                + FILE_NAME
                + " for "
                + platform
                + ". Install gcc, libibverbs-dev and librdmacm-dev and build it again, or put a "
                + FILE_NAME
                + " on java.library.path.");
      }
      return in.readAllBytes();
    }
  }

  /** The file has an unguessable name and is its owner's alone, so nobody can swap the code. */
  private static Path unpack(byte[] library) throws IOException {
    String directory =
        System.getProperty(RdmaHost.UNPACK_DIRECTORY, System.getProperty("java.io.tmpdir"));
    Path file = null;
    try {
      file = Files.createTempFile(Path.of(directory), "baton-disni-", ".so");
      Files.write(file, library);
      return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r-x------"));
    } catch (IOException e) {
      if (file != null) {
        Files.deleteIfExists(file);
      }
      throw new IOException(
          "Cannot unpack "
              + FILE_NAME
              + " into the temporary directory "
              + directory
              + " ("
              + e
              + "). Name a writable one with -Djava.io.tmpdir=DIR.",
          e);
    }
  }

  private static void link(Path file, String fixForBadFile) throws IOException {
    try {
      System.load(file.toString());
    } catch (UnsatisfiedLinkError e) {
      String reason = String.valueOf(e.getMessage()).replace(file + ": ", "");
      if (reason.contains("libibverbs") || reason.contains("librdmacm")) {
        throw new IOException(
            "The RDMA libraries are missing or too old ("
                + reason
                + "). Install rdma-core; on Debian: apt-get install libibverbs1 librdmacm1"
                + " ibverbs-providers",
            e);
      }
      throw new IOException("Cannot load " + file + " (" + reason + "). " + fixForBadFile, e);
    }
  }
}
