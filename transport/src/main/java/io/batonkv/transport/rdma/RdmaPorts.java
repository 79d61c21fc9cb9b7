package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Collectors;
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

  /** One for each address on each device that it has been on, since links stay on an old one. */
  private final List<RdmaPort.Anchor> anchors = new ArrayList<>();

  /** The addresses that were left out for being on iWARP, each with its explanation. */
  private final Map<InetAddress, String> onIwarp = new LinkedHashMap<>();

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

  /** Notes the devices that have returned or changed, and the carriers that have gone or come. */
  void refresh() {
    for (RdmaPort port : all) {
      if (port.moved) {
        port.moved = false;
        port.anchor = null;
      }
      boolean up = (port.anchor != null || attach(port)) && port.hasCarrier();
      setUp(port, up, port.anchor == null ? "it has no device" : "its network interface is down");
    }
  }

  /** Up or not: those named, in that order, or else all. */
  List<RdmaPort> wanted() {
    return named.isEmpty()
        ? List.copyOf(all)
        : named.stream().flatMap(address -> find(address).stream()).toList();
  }

  /** The device of each wanted address that has one, in their order. */
  Map<InetAddress, DeviceInfo> wantedDevices() {
    Map<InetAddress, DeviceInfo> devices = new LinkedHashMap<>();
    for (RdmaPort port : wanted()) {
      if (port.anchor != null) {
        devices.put(port.address, port.anchor.device().info());
      }
    }
    return devices;
  }

  /** Fails, with the usable addresses, if a wanted one is not among them. */
  void requireWanted() throws IOException {
    if (all.isEmpty()) {
      throw new IOException(
          onIwarp.isEmpty()
              ? "no IPv4 address of this host belongs to an RDMA device"
              : String.join("; ", onIwarp.values()));
    }
    for (InetAddress address : named) {
      if (find(address).isEmpty()) {
        throw new IOException(
            String.format(
                Locale.ROOT,
                "%s; the usable addresses are %s",
                onIwarp.getOrDefault(
                    address, address.getHostAddress() + " belongs to no RDMA device"),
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
      String refusal = onIwarp.get(((InetSocketAddress) id.getSource()).getAddress());
      throw refusal != null ? new IOException(refusal) : VerbsErrors.deviceRemoved();
    }
    return device;
  }

  List<Device> devices() {
    return anchors.stream().map(RdmaPort.Anchor::device).distinct().toList();
  }

  /** Takes a device from its ports, and returns their anchors, which must outlast it. */
  List<RdmaCmId> detach(Device device) {
    for (RdmaPort port : all) {
      if (port.anchor != null && port.anchor.device().equals(device)) {
        port.anchor = null;
        setUp(port, false, "its device was removed");
      }
    }
    return takeAnchors(anchor -> anchor.device().equals(device));
  }

  private List<RdmaCmId> takeAnchors(Predicate<RdmaPort.Anchor> which) {
    List<RdmaCmId> ids = anchors.stream().filter(which).map(RdmaPort.Anchor::id).toList();
    anchors.removeIf(which);
    return ids;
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
    for (RdmaPort.Anchor anchor : anchors) {
      if (anchor.device().context().getCmd_fd() == descriptor) {
        return anchor.device();
      }
    }
    return null;
  }

  private boolean attach(RdmaPort port) {
    RdmaCmId id = null;
    try {
      id = control.bind(new InetSocketAddress(port.address, 0), (type, unused) -> {});
      Device known = knownDeviceOf(id);
      Device device = known != null ? known : open(port.address, id.getVerbs());
      control.handle(id, (type, unused) -> onEvent(port, device, type));
      takeAnchors(old -> old.address().equals(port.address) && old.device().equals(device))
          .forEach(control::destroy);
      port.anchor = new RdmaPort.Anchor(port.address, id, device);
      anchors.add(port.anchor);
      return true;
    } catch (IOException e) {
      if (id != null) {
        control.destroy(id);
      }
      return false;
    }
  }

  /** iWARP needs the memory that a READ fills to be remotely writable, and a node's never is. */
  private Device open(InetAddress address, IbvContext context) throws IOException {
    DeviceInfo info = RdmaHost.describe(context);
    if (info.iwarp()) {
      String refusal =
          address.getHostAddress() + " is on " + info.name() + ", and Baton cannot use iWARP";
      onIwarp.put(address, refusal);
      throw new IOException(refusal);
    }
    onIwarp.remove(address);
    return new Device(context, info);
  }

  private void onEvent(RdmaPort port, Device device, EventType type) {
    if (type == EventType.RDMA_CM_EVENT_DEVICE_REMOVAL) {
      control.onRemoved(device);
    } else if (type == EventType.RDMA_CM_EVENT_ADDR_CHANGE) {
      port.moved = true;
      control.refreshSoon();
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
