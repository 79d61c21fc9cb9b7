package io.batonkv.transport.rdma;

import io.batonkv.transport.link.Link;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The steps by which a process comes to use RDMA, one at a time, to find the one that fails. */
public final class RdmaProbe {
  private RdmaProbe() {}

  /** Needs no device. Returns the file, or nothing if it is the one in Baton's jar. */
  public static Optional<Path> loadLibrary() throws IOException {
    NativeLibrary.load();
    return NativeLibrary.findOnLibraryPath();
  }

  /** Why links can have no datagrams, if they cannot. Follows {@link #loadLibrary}. */
  public static Optional<String> whyNoDatagrams() {
    return DatagramVerbs.areAvailable()
        ? Optional.empty()
        : Optional.of(
            "the libdisni.so on java.library.path has no calls for datagrams, so scheduling uses turns"
                + " alone; take it off the path to use Baton's own");
  }

  /**
   * The addresses that a node would use, given those named, each with its device. Fails unless all
   * have one.
   */
  public static Map<InetAddress, DeviceInfo> addresses(List<InetAddress> named) throws IOException {
    try (CmEventThread control = new CmEventThread(1, named)) {
      return control.call(
          () -> {
            control.ports().requireWanted();
            return control.ports().wantedDevices();
          });
    }
  }

  /** On the loop of an open link. Empty on another fabric, or with a stock {@code libdisni.so}. */
  public static Optional<RdmaPath> pathOf(Link link) throws IOException {
    return link instanceof RdmaLink rdma ? NicOptions.pathOf(rdma.id()) : Optional.empty();
  }
}
