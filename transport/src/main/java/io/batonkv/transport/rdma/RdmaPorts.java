package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The addresses of this host that have had an RDMA device, as their devices go and come back. All
 * are watched, wanted or not: a software device cannot be deleted while a process has it open.
 *
 * <p>{@link #wanted} may be called from any thread, and the rest only from the control thread.
 */
final class RdmaPorts {
  private static final Logger LOG = LoggerFactory.getLogger(RdmaPorts.class);

  /** A node has a control thread for each worker's dialer too, and should say a thing once. */
  private static final Set<InetAddress> REPORTED_LOST = ConcurrentHashMap.newKeySet();

  private final CmEventThread control;
  private final List<InetAddress> named;
  private final List<RdmaPort> all = new CopyOnWriteArrayList<>();

  /** With no address named, all are wanted. */
  RdmaPorts(CmEventThread control, List<InetAddress> named) {
    this.control = control;
    this.named = named;
  }

  /** Looks for addresses that have gained a device. */
  void survey() throws IOException {
    for (RdmaPort port : RdmaHost.candidatePorts()) {
      if (find(port.address).isEmpty() && attach(port)) {
        all.add(port);
      }
    }
    refresh();
  }

  /** Notes the devices that have returned, and the carriers that have gone or come. */
  void refresh() {
    for (RdmaPort port : all) {
      boolean up = (port.device != null || attach(port)) && port.hasCarrier();
      setUp(port, up, "its network interface is down");
    }
  }

  /** Up or not: those named, in that order, or else all. */
  List<RdmaPort> wanted() {
    return named.isEmpty()
        ? List.copyOf(all)
        : named.stream().flatMap(address -> find(address).stream()).toList();
  }

  /** Fails, with the usable addresses, if a wanted one is not among them. */
  void requireWanted() throws IOException {
    if (all.isEmpty()) {
      throw new IOException("no IPv4 address of this host belongs to an RDMA device");
    }
    for (InetAddress address : named) {
      if (find(address).isEmpty()) {
        throw new IOException(
            String.format(
                Locale.ROOT,
                "%s belongs to no RDMA device; the usable addresses are %s",
                address.getHostAddress(),
                all.stream()
                    .map(port -> port.address.getHostAddress())
                    .collect(Collectors.joining(", "))));
      }
    }
  }

  /** The device that a bound or resolved id is on. */
  Device deviceOf(RdmaCmId id) throws IOException {
    Device device = knownDeviceOf(id);
    if (device == null) {
      survey();
      device = knownDeviceOf(id);
    }
    if (device == null) {
      throw VerbsErrors.deviceRemoved();
    }
    return device;
  }

  List<Device> devices() {
    return all.stream().flatMap(port -> Stream.ofNullable(port.device)).distinct().toList();
  }

  /** Takes a device from its ports, and returns their anchors, which must outlast it. */
  List<RdmaCmId> detach(Device device) {
    List<RdmaCmId> anchors = new ArrayList<>();
    for (RdmaPort port : all) {
      if (device.equals(port.device)) {
        anchors.add(requireNonNull(port.anchor));
        port.device = null;
        port.anchor = null;
        port.up = false;
      }
    }
    return anchors;
  }

  private Optional<RdmaPort> find(InetAddress address) {
    return all.stream().filter(port -> port.address.equals(address)).findFirst();
  }

  /**
   * DiSNI wraps the one context of a device anew for each id, so its descriptor identifies it. The
   * number cannot pass to another device while an anchor holds it open.
   */
  private @Nullable Device knownDeviceOf(RdmaCmId id) throws IOException {
    int descriptor = id.getVerbs().getCmd_fd();
    for (RdmaPort port : all) {
      if (port.device != null && port.device.context().getCmd_fd() == descriptor) {
        return port.device;
      }
    }
    return null;
  }

  private boolean attach(RdmaPort port) {
    RdmaCmId anchor = null;
    try {
      anchor =
          control.bind(new InetSocketAddress(port.address, 0), (type, id) -> onEvent(port, type));
      Device known = knownDeviceOf(anchor);
      port.device = known != null ? known : new Device(anchor.getVerbs());
      port.anchor = anchor;
      return true;
    } catch (IOException e) {
      if (anchor != null) {
        control.destroy(anchor);
      }
      return false;
    }
  }

  private void onEvent(RdmaPort port, EventType type) {
    Device device = port.device;
    if (type == EventType.RDMA_CM_EVENT_DEVICE_REMOVAL && device != null) {
      all.stream()
          .filter(each -> device.equals(each.device))
          .forEach(each -> setUp(each, false, "its device was removed"));
      control.onRemoved(device);
    }
  }

  private void setUp(RdmaPort port, boolean up, String whyNot) {
    boolean news = port.up != up && (named.isEmpty() || named.contains(port.address));
    port.up = up;
    String name = port.address.getHostAddress();
    if (news && up && REPORTED_LOST.remove(port.address)) {
      LOG.info("the RDMA address {} is back", name);
    } else if (news && !up && REPORTED_LOST.add(port.address)) {
      LOG.warn(
          "the RDMA address {} is lost: {}; it will be used again when it returns", name, whyNot);
    }
  }
}
