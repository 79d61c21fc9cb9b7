package io.batonkv.server.engine;

import io.batonkv.transport.shm.SealedFiles;
import java.io.IOException;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.Runtime;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Sealed files, from Linux's memfd_create. */
public final class Memfds implements SealedFiles {
  /** MFD_CLOEXEC and MFD_ALLOW_SEALING. */
  private static final int FLAGS = 0x1 | 0x2;

  private static final int F_ADD_SEALS = 1033;

  /** F_SEAL_SEAL, F_SEAL_SHRINK and F_SEAL_GROW. */
  private static final int SEALS = 0x1 | 0x2 | 0x4;

  /** Public only so that jnr can implement it. */
  public interface Libc {
    int memfd_create(String name, int flags);

    int fallocate(int descriptor, int mode, long offset, long bytes);

    int fcntl(int descriptor, int command, int argument);

    int close(int descriptor);

    String strerror(int error);
  }

  private final Libc libc =
      LibraryLoader.create(Libc.class).load(Platform.getNativePlatform().getStandardCLibraryName());

  private Memfds() {}

  /** Null where the kernel, the C library or a sandbox does not allow them. */
  public static @Nullable Memfds ifAvailable() throws IOException {
    NativeStub.load();
    try {
      Memfds files = new Memfds();
      files.close(files.create("baton-trial", 1));
      return files;
    } catch (IOException | UnsatisfiedLinkError e) {
      LoggerFactory.getLogger(Memfds.class)
          .warn("writes on shm will be slower, since files cannot be sealed: {}", e.getMessage());
      return null;
    }
  }

  @Override
  public int create(String name, int bytes) throws IOException {
    int descriptor = libc.memfd_create(name, FLAGS);
    if (descriptor < 0) {
      throw lastFailure();
    }
    // The pages are taken now, when a refusal is an error and not a SIGBUS.
    if (libc.fallocate(descriptor, 0, 0, bytes) < 0
        || libc.fcntl(descriptor, F_ADD_SEALS, SEALS) < 0) {
      IOException failure = lastFailure();
      close(descriptor);
      throw failure;
    }
    return descriptor;
  }

  @Override
  public void close(int descriptor) {
    libc.close(descriptor);
  }

  private IOException lastFailure() {
    return new IOException(libc.strerror(Runtime.getRuntime(libc).getLastError()));
  }
}
