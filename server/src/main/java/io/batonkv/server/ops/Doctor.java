package io.batonkv.server.ops;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.engine.Memfds;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.engine.NativeStub;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaListener;
import io.batonkv.transport.rdma.RdmaProbe;
import io.batonkv.transport.shm.ShmDialer;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.AccessMode;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The checks, in the order in which each rests on those before it. */
public final class Doctor {
  private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(30);
  private static final String ON_LINUX = "run Baton on Linux, with /proc and /sys mounted";

  /**
   * The outcome of all the checks.
   *
   * @param working the fabrics that carried a link
   */
  public record Diagnosis(int failures, List<String> working) {}

  private final NodeSettings node;
  private final CheckRunner checks;
  private final DeviceCheck devices;
  private final ProcessLimits limits;

  /** {@code report} is given each finding as it is made, with its subject. */
  public Doctor(NodeSettings node, BiConsumer<String, DoctorFinding> report) {
    this.node = node;
    checks = new CheckRunner(CHECK_TIMEOUT, report);
    KernelFiles kernel = new KernelFiles(Path.of("/"));
    devices = new DeviceCheck(kernel);
    limits = new ProcessLimits(kernel, node);
  }

  public Diagnosis examine() {
    if (checks.check("java", "use a JDK, 17 or later", JvmCheck::check)) {
      checks.check("tables", "follow the advice above", this::tryTables);
    }
    Path dataDir = node.dataDir();
    if (dataDir != null) {
      checks.check(
          "data directory",
          "name one that this user can write with --data-dir, or give --in-memory",
          () -> tryDataDirectory(dataDir));
    }
    checks.check("descriptors", ON_LINUX, limits::descriptors);
    List<String> working = new ArrayList<>();
    if (wants(TcpDialer.NAME)
        && checks.check(
            "tcp",
            "bring the loopback interface up, and let it through the firewall",
            Doctor::tryTcp)) {
      working.add(TcpDialer.NAME);
    }
    if (wants(ShmDialer.NAME)
        && checks.check(
            "shm",
            "name a writable tmpfs with --shm-dir, or leave shm out of --fabrics",
            this::tryShm)) {
      working.add(ShmDialer.NAME);
    }
    if (wants(RdmaDialer.NAME) && examineRdma()) {
      working.add(RdmaDialer.NAME);
    }
    return new Diagnosis(checks.failures(), working);
  }

  private boolean wants(String fabric) {
    return node.fabrics().isEmpty() || node.fabrics().contains(fabric);
  }

  private boolean examineRdma() {
    boolean loaded =
        checks.check(
            "library",
            "follow the advice above, or leave rdma out of --fabrics",
            Doctor::loadLibrary);
    boolean present =
        checks.checkAll("devices", "look for the driver's errors in dmesg", devices::check);
    boolean canLockEnough =
        checks.check("locked memory", ON_LINUX, () -> limits.lockedMemory(devicesInUse()));
    if (!loaded || !present) {
      return false;
    }
    List<InetAddress> addresses = new CopyOnWriteArrayList<>();
    boolean passed =
        checks.check(
            "addresses",
            "give the device's interface an IPv4 address ('ip addr add'; on InfiniBand, 'modprobe ib_ipoib' first), install its provider (ibverbs-providers), and name only such addresses in --rdma-addresses",
            () -> {
              addresses.addAll(RdmaProbe.addresses(node.rdmaAddresses()).keySet());
              return DoctorFinding.ok(
                  addresses.stream()
                      .map(InetAddress::getHostAddress)
                      .collect(Collectors.joining(", ")));
            });
    for (InetAddress address : addresses) {
      String name = address.getHostAddress();
      passed &=
          checks.check(
              "rdma " + name,
              canLockEnough
                  ? "see whether 'rping -s -a %s' and 'rping -c -a %s' work; if not, check the driver, and that UDP port 4791 is open for RoCE, or leave the address out of --rdma-addresses"
                      .formatted(name, name)
                  : "raise the limit on locked memory",
              () -> tryRdma(address));
    }
    return passed && canLockEnough;
  }

  private int devicesInUse() {
    int named = node.rdmaAddresses().size();
    return Math.max(1, named == 0 ? devices.usable() : Math.min(named, devices.usable()));
  }

  private static DoctorFinding loadLibrary() throws IOException {
    return DoctorFinding.ok(
        RdmaProbe.loadLibrary().map(Path::toString).orElse("Baton's own libdisni.so")
            + " loads, with libibverbs and librdmacm");
  }

  private DoctorFinding tryTables() throws IOException {
    NativeStub.load(nearestExisting(node.dataDir()), node.shmDir());
    try (RegionMemory memory = new NativePages().privateRegion(node.regionSize())) {
      memory.growTo(RegionLayout.FIRST_PAGES_BYTES);
    }
    return DoctorFinding.ok(
        "an empty region for " + Sizes.format(node.maxData()) + " of data was made");
  }

  /** Writes nothing, since a running node may be using the directory. */
  private static DoctorFinding tryDataDirectory(Path dataDir) throws IOException {
    Path nearest = requireNonNull(nearestExisting(dataDir));
    if (!Files.isDirectory(nearest)) {
      throw new IOException(nearest + " is not a directory");
    }
    try {
      nearest.getFileSystem().provider().checkAccess(nearest, AccessMode.WRITE, AccessMode.EXECUTE);
    } catch (IOException e) {
      throw new IOException("cannot write in " + nearest + ": " + UserFiles.reason(e), e);
    }
    return DoctorFinding.ok(dataDir.toAbsolutePath() + " can be written");
  }

  /** A node makes its data directory, on the mount of the nearest one that exists. */
  private static @Nullable Path nearestExisting(@Nullable Path path) {
    return path == null || Files.exists(path)
        ? path
        : nearestExisting(path.toAbsolutePath().getParent());
  }

  private static DoctorFinding tryTcp() throws IOException {
    LoopbackLink.connect(new TcpListener());
    return DoctorFinding.ok("a link on loopback was made");
  }

  private DoctorFinding tryShm() throws IOException {
    Path place = requireNonNullElse(node.shmDir(), ShmListener.DEFAULT_PLACE);
    ShmListener shm = new ShmListener(place, LoopbackLink.REGION_BYTES, Memfds.ifAvailable());
    try (RegionMemory region = shm.region()) {
      LoopbackLink.read(shm, region, List.of());
    }
    FileStore store = Files.getFileStore(place);
    // A tmpfs with no limit reports no size.
    if (store.getTotalSpace() > 0 && store.getUsableSpace() < node.fullRegionSize()) {
      return DoctorFinding.note(
          "a READ returned the right bytes, but %s has %s free, and the region may grow to %s. Entries that do not fit are read by RPC; to keep them one-sided, enlarge it (in Docker, with --shm-size), or choose another place with --shm-dir"
              .formatted(
                  place,
                  Sizes.format(store.getUsableSpace()),
                  Sizes.format(node.fullRegionSize())));
    }
    return DoctorFinding.ok(
        "a READ returned the right bytes, and " + place + " has room for the region");
  }

  private static DoctorFinding tryRdma(InetAddress address) throws IOException {
    try (RegionMemory region = new RegionMemory(LoopbackLink.REGION_BYTES)) {
      LoopbackLink.read(new RdmaListener(List.of(address), 0, region), region, List.of(address));
    }
    return DoctorFinding.ok("a READ returned the right bytes");
  }
}
