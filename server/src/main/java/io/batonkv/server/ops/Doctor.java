package io.batonkv.server.ops;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.access.NodeKeys;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.engine.Memfds;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.engine.NativeStub;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.NumaPlan;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.DeviceInfo;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaListener;
import io.batonkv.transport.rdma.RdmaProbe;
import io.batonkv.transport.shm.ShmDialer;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.AccessMode;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
  private final KernelFiles kernel = new KernelFiles(Path.of("/"));
  private final CheckRunner checks;
  private final DeviceCheck devices;
  private final ProcessLimits limits;

  /** Whether an address has passed, which is enough to test a peer even if other checks fail. */
  private boolean readsOnRdma;

  /** {@code report} is given each finding as it is made, with its subject. */
  public Doctor(NodeSettings node, BiConsumer<String, DoctorFinding> report) {
    this.node = node;
    checks = new CheckRunner(CHECK_TIMEOUT, report);
    devices = new DeviceCheck(kernel);
    limits = new ProcessLimits(kernel, node);
  }

  /** Checks this host, and then its paths to the running nodes that are given. */
  public Diagnosis examine(List<InetSocketAddress> peers) {
    boolean hasTables =
        checks.check("java", "use a JDK, 17 or later", JvmCheck::check)
            && checks.check("tables", "follow the advice above", this::tryTables);
    Path dataDir = node.dataDir();
    if (dataDir != null) {
      checks.check(
          "data directory",
          "name one that this user can write with --data-dir, or give --in-memory",
          () -> tryDataDirectory(dataDir));
    }
    if (node.find(Settings.TLS_CERT) != null) {
      checks.check(
          "certificate", "correct --tls-cert, --tls-key or --tls-ca", this::tryCertificate);
    }
    checks.check("descriptors", ON_LINUX, limits::descriptors);
    List<String> working = new ArrayList<>();
    if (node.wants(TcpDialer.NAME)
        && checks.check(
            "tcp",
            "bring the loopback interface up, and let it through the firewall",
            Doctor::tryTcp)) {
      working.add(TcpDialer.NAME);
    }
    if (node.wants(ShmDialer.NAME)
        && checks.check(
            "shm",
            "name a writable tmpfs with --shm-dir, or leave shm out of --fabrics",
            this::tryShm)) {
      working.add(ShmDialer.NAME);
    }
    if (hasTables) {
      checks.check("huge pages", ON_LINUX, () -> tryHugePages(working.contains(ShmDialer.NAME)));
    }
    if (node.wants(RdmaDialer.NAME) && examineRdma()) {
      working.add(RdmaDialer.NAME);
    }
    if (node.withholdsRdma()) {
      checks.check(
          "rdma", "", () -> DoctorFinding.note("not offered: " + NodeSettings.RDMA_IS_OPT_IN));
    }
    for (InetSocketAddress peer : peers) {
      new PeerCheck(node, peer, checks).examine(readsOnRdma);
    }
    return new Diagnosis(checks.failures(), working);
  }

  private DoctorFinding tryCertificate() throws IOException {
    try {
      new NodeKeys(node.access()).warmUp();
    } catch (UsageException e) {
      throw new IOException(e.getMessage(), e);
    }
    return DoctorFinding.ok("a TLS handshake was made with it");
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
    Map<InetAddress, DeviceInfo> addresses = Collections.synchronizedMap(new LinkedHashMap<>());
    boolean passed =
        checks.check(
            "addresses",
            "give the device's interface an IPv4 address ('ip addr add'; on InfiniBand, 'modprobe ib_ipoib' first), install its provider (ibverbs-providers), and name only such addresses in --rdma-addresses",
            () -> {
              addresses.putAll(RdmaProbe.addresses(node.rdmaAddresses()));
              return DoctorFinding.ok(
                  addresses.keySet().stream()
                      .map(InetAddress::getHostAddress)
                      .collect(Collectors.joining(", ")));
            });
    if (passed) {
      checks.check("NUMA node", ON_LINUX, () -> judgePlacement(addresses.values()));
    }
    for (InetAddress address : List.copyOf(addresses.keySet())) {
      String name = address.getHostAddress();
      boolean reads =
          checks.check(
              "rdma " + name,
              canLockEnough
                  ? "see whether 'rping -s -a %s' and 'rping -c -a %s' work; if not, check the driver, and that UDP port 4791 is open for RoCE, or leave the address out of --rdma-addresses"
                      .formatted(name, name)
                  : "raise the limit on locked memory",
              () -> tryRdma(address));
      passed &= reads;
      readsOnRdma |= reads;
    }
    return passed && canLockEnough;
  }

  private DoctorFinding judgePlacement(Collection<DeviceInfo> nics) throws IOException {
    NumaPlan plan = NumaPlan.of(kernel.root(), nics, node.workers());
    return plan.verdict() == NumaPlan.Verdict.STAY_FAR
        ? DoctorFinding.note(plan.text())
        : DoctorFinding.ok(plan.text());
  }

  private DoctorFinding tryHugePages(boolean shared) throws IOException {
    NativePages pages = new NativePages();
    // Only a mapping of several huge pages is sure to start on one.
    long limit = 4L * RegionMemory.BLOCK_BYTES;
    try (ShmListener shm = shared ? new ShmListener(shmPlace(), limit, null, pages) : null;
        RegionMemory region = shm != null ? shm.region() : pages.privateRegion(limit)) {
      return HugePageCheck.check(kernel, region, shared);
    }
  }

  private Path shmPlace() {
    return requireNonNullElse(node.shmDir(), ShmListener.DEFAULT_PLACE);
  }

  private int devicesInUse() {
    int named = node.rdmaAddresses().size();
    return Math.max(1, named == 0 ? devices.usable() : Math.min(named, devices.usable()));
  }

  private static DoctorFinding loadLibrary() throws IOException {
    String loads =
        RdmaProbe.loadLibrary().map(Path::toString).orElse("Baton's own libdisni.so")
            + " loads, with libibverbs and librdmacm";
    return RdmaProbe.whyNoDatagrams()
        .map(why -> DoctorFinding.note(loads + ", but " + why))
        .orElse(DoctorFinding.ok(loads));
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
    Path place = shmPlace();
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
