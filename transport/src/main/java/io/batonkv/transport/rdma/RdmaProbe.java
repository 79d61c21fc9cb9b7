package io.batonkv.transport.rdma;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The steps by which a process comes to use RDMA, one at a time, to find the one that fails. */
public final class RdmaProbe {
  private RdmaProbe() {}

  /** Needs no device. Returns the file, or nothing if it is the one in Baton's jar. */
  public static Optional<Path> loadLibrary() throws IOException {
    NativeLibrary.load();
    return NativeLibrary.findOnLibraryPath();
  }

  /** The addresses that a node would use, given those named. Fails unless all have a device. */
  public static List<InetAddress> addresses(List<InetAddress> named) throws IOException {
    try (CmEventThread control = new CmEventThread(1, named)) {
      return control.call(
          () -> {
            control.ports().requireWanted();
            return control.ports().wanted().stream().map(port -> port.address).toList();
          });
    }
  }
}
