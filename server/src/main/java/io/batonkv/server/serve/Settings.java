package io.batonkv.server.serve;

import static io.batonkv.protocol.map.ClusterMap.MAX_REPLICAS;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.engine.WhenFull;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.table.Region;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.shm.ShmDialer;
import io.batonkv.transport.tls.TlsMode;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Every setting of a node, in the order of the help and of the reference page. */
public final class Settings {

  public static final long MIN_SIZE = 1 << 20;

  private static final List<Setting<?>> ALL = new ArrayList<>();
  private static final long MAX_SIZE = RegionLayout.MAX_BYTES;
  private static final int CORES = Runtime.getRuntime().availableProcessors();
  private static final int MAX_WORKERS = 64;

  private static final SettingType<InetAddress> ADDRESS =
      SettingType.any("ADDRESS", Settings::address);
  private static final SettingType<Path> DIRECTORY = SettingType.any("DIR", UserFiles::directory);
  private static final SettingType<Path> FILE = SettingType.any("FILE", UserFiles::path);
  private static final SettingType<Boolean> SWITCH = SettingType.any("", Commands::parseSwitch);
  private static final String NIC = "rdma model";
  private static final String READS = "rdma model shm";
  private static final String REAL = "rdma shm tcp";

  public static final Setting<InetAddress> BIND =
      add(
          Setting.of(
              "bind",
              ADDRESS,
              InetAddress.getLoopbackAddress(),
              "127.0.0.1",
              "Where it listens. Beyond loopback it needs --secret-file or --insecure."));
  public static final Setting<Integer> PORT =
      add(
          Setting.of(
              "port",
              SettingType.count(0, 65_534),
              "" + NodeAddresses.DEFAULT_PORT,
              "TCP. rdma listens on the next port. 0 takes free ones."));
  public static final Setting<Integer> ADMIN_PORT =
      add(
          Setting.of(
              "admin-port",
              SettingType.count(0, 65_535),
              null,
              "none",
              "HTTP on --bind, for /metrics, /health and /ready, or HTTPS with --tls-cert. It asks for no secret. 0 takes a free one."));
  public static final Setting<Integer> RESP_PORT =
      add(
          Setting.of(
              "resp-port",
              SettingType.count(0, 65_535),
              null,
              "none",
              "The Redis protocol on --bind, with a secret as its password. Beyond loopback it needs --tls-cert, or --tls off. 0 takes a free one."));

  public static final Setting<Duration> SLOW_AFTER =
      add(
          Setting.of(
              "slow-after",
              SettingType.duration("1us", "1h"),
              "10ms",
              "A request, or a pause of a worker, that takes so long goes into the log that baton slowlog prints."));
  public static final Setting<List<String>> FABRICS =
      add(
          Setting.of(
              "fabrics",
              SettingType.listOf(
                  SettingType.oneOf(List.of(RdmaDialer.NAME, ShmDialer.NAME, TcpDialer.NAME))),
              List.of(),
              "those that work, but beyond loopback rdma only if it or --rdma-addresses is named",
              "A fabric that is named works, or the start fails with the cause."));
  public static final Setting<List<InetAddress>> RDMA_ADDRESSES =
      add(
          Setting.of(
              "rdma-addresses",
              SettingType.listOf(ADDRESS),
              List.of(),
              "all that have a device",
              "Its rails, at most 16."));
  public static final Setting<Integer> TRAFFIC_CLASS =
      add(
          Setting.of(
              "traffic-class",
              SettingType.count(0, 255),
              "0",
              "The type-of-service byte of every rdma link to this node: four times the DSCP of the network's lossless class, plus 2 for ECN. With 0, each host that dials uses its own default."));
  public static final Setting<Path> SHM_DIR =
      add(
          Setting.of(
              "shm-dir",
              DIRECTORY,
              null,
              "/dev/shm",
              "Where shm keeps its files: best a tmpfs. It must exist, and if it is given, shm works or the start fails."));
  public static final Setting<Path> SECRET_FILE =
      add(
          Setting.of(
              "secret-file",
              FILE,
              null,
              "none",
              "A secret of 16 bytes to 4KiB, which clients and nodes must prove that they have. White space around it is ignored. It is read again when it changes, and so is FILE.next."));
  public static final Setting<Boolean> INSECURE =
      add(Setting.of("insecure", SWITCH, "false", "Serve beyond loopback with no secret."));
  public static final Setting<TlsMode> TLS =
      add(
          Setting.of(
              "tls",
              SettingType.oneOf(List.of(TlsMode.values())),
              "auto",
              "When the node asks for TLS: auto is beyond loopback. A client that asks for it gets it anyway."));
  public static final Setting<Path> TLS_CERT =
      add(
          Setting.of(
              "tls-cert",
              FILE,
              null,
              "one that it makes at each start",
              "Its certificate and then its issuers', in PEM. The Redis port and the admin port then speak only TLS. It is read again when it changes."));
  public static final Setting<Path> TLS_KEY =
      add(
          Setting.of(
              "tls-key",
              FILE,
              null,
              "none",
              "The key of --tls-cert, in PEM and with no passphrase."));
  public static final Setting<Path> TLS_CA =
      add(
          Setting.of(
              "tls-ca",
              FILE,
              null,
              "none",
              "The authorities, in PEM, one of which must have issued each other node's certificate for its address."));

  public static final Setting<Path> DATA_DIR =
      add(
          Setting.of(
              "data-dir", DIRECTORY, null, "baton-data/PORT", "Where the log and snapshots go."));
  public static final Setting<Boolean> IN_MEMORY =
      add(
          Setting.of(
              "in-memory",
              SWITCH,
              "false",
              "Keep nothing on disk, so that the node's data ends with its process."));
  public static final Setting<Fsync> FSYNC =
      add(
          Setting.of(
              "fsync",
              SettingType.oneOf(List.of(Fsync.values())),
              "always",
              "What a power loss may take: nothing, about a second, or what the system had not written."));
  public static final Setting<Long> SNAPSHOT_AFTER =
      add(
          Setting.of(
              "snapshot-after",
              SettingType.size(64 << 10, MAX_SIZE),
              "256MiB",
              "The dead bytes that a worker's files may hold before a snapshot, if its live data is less."));

  public static final Setting<List<InetSocketAddress>> JOIN =
      add(
          Setting.of(
              "join",
              SettingType.any(
                  "HOST:PORT,...", text -> UsageException.check(() -> NodeAddresses.parse(text))),
              List.of(),
              "none",
              "The cluster's nodes. Give every node the same list, its own address included: new nodes found the cluster when all have started. A node that is not on its list joins those that are."));
  public static final Setting<String> ADVERTISE =
      add(
          Setting.of(
              "advertise",
              SettingType.any("HOST[:PORT]", String::strip),
              null,
              "--bind, or for 0.0.0.0 the address by which it joined or was joined",
              "By which clients and nodes reach it. A wildcard as HOST means the default."));
  public static final Setting<String> ZONE =
      add(
          Setting.of(
              "zone",
              SettingType.any("NAME", Settings::zone),
              null,
              "none",
              "What fails together with this node, such as its rack. Copies and voters spread over zones."));
  public static final Setting<Integer> REPLICAS =
      add(
          Setting.of(
                  "replicas",
                  SettingType.count(1, MAX_REPLICAS),
                  "3",
                  "The most copies of each shard. baton cluster replicas changes it on a running cluster.")
              .fixedByFounder());
  public static final Setting<Integer> MIN_IN_SYNC =
      add(
          Setting.of(
                  "min-in-sync",
                  SettingType.countOr("majority", MAX_REPLICAS),
                  "majority",
                  "How many copies must have a write before it is acknowledged. The default is most: 2 of 3, and both of 2.")
              .fixedByFounder());
  public static final Setting<Duration> LEASE =
      add(
          Setting.of(
              "lease",
              SettingType.duration("10ms", "10m"),
              "500ms",
              "How long a client may READ without asking again. A failover takes a little longer after a crash, and four times as long after a pause."));

  public static final Setting<Long> MAX_DATA =
      add(
          Setting.of(
              "max-data",
              SettingType.size(MIN_SIZE, MAX_SIZE),
              "1GiB",
              "Writes past it are refused, unless --when-full is evict. An entry counts as its key, its value and 64 bytes."));
  public static final Setting<WhenFull> WHEN_FULL =
      add(
          Setting.of(
              "when-full",
              SettingType.oneOf(List.of(WhenFull.values())),
              "refuse",
              "With evict, the least used keys are deleted to make room. A cluster evicts only while all of its members have that."));
  public static final Setting<Long> REGION_SIZE =
      add(
          Setting.of(
              "region-size",
              SettingType.size(MIN_SIZE, MAX_SIZE),
              null,
              "what the data needs",
              "The most that the region may grow to. Entries that it has no room for are kept in Chronicle Map, and read by RPC until they are hot."));
  public static final Setting<Long> BUFFER_POOL =
      add(
          Setting.of(
              "buffer-pool",
              SettingType.size(BufferBudget.MIN_BYTES, MAX_SIZE),
              Math.max(
                  BufferBudget.MIN_BYTES,
                  Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 4)),
              "256MiB, or a quarter of the heap if that is less",
              "The heap for clients' large requests and replies. Beyond its least, at most half the heap."));
  public static final Setting<Integer> MAX_LINKS =
      add(
          Setting.of(
              "max-links",
              SettingType.count(1, Integer.MAX_VALUE),
              "32768",
              "Clients' links beyond this are refused."));
  public static final Setting<Duration> IDLE_TIMEOUT =
      add(
          Setting.of(
              "idle-timeout",
              SettingType.any("T", Durations::parse),
              null,
              "5m",
              "A client's link that is silent for so long is closed. It is at least --lease, or 0 for never."));

  public static final Setting<Integer> WORKERS =
      add(
          Setting.of(
                  "workers",
                  SettingType.count(1, MAX_WORKERS),
                  Math.max(1, Math.min(4, CORES / 2)),
                  "half the cores, at most 4",
                  "Threads that serve. Their number may change between starts.")
              .tunedOn(
                  REAL,
                  IntStream.of(1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
                      .filter(count -> count <= CORES)
                      .mapToObj(String::valueOf)
                      .collect(Collectors.joining(" "))));
  public static final Setting<Duration> SPIN =
      add(
          Setting.of(
                  "spin",
                  SettingType.duration("0", "100ms"),
                  LoopThread.DEFAULT_SPIN,
                  "",
                  "How long a worker looks for more work before it sleeps.")
              .tunedOn(REAL, "0 10us 50us 200us 1ms"));
  public static final Setting<ScheduleSettings.Policy> SCHEDULE =
      add(
          Setting.of(
                  "schedule",
                  SettingType.oneOf(List.of(ScheduleSettings.Policy.values())),
                  "auto",
                  "What rdma links do when the NIC thrashes. With auto they send datagrams or take"
                      + " turns, whichever gains; turns leaves out datagrams; and datagrams uses them always.")
              .tunedOn(NIC, "auto off"));
  public static final Setting<Duration> MAX_WAIT =
      add(
          Setting.of(
                  "max-wait",
                  SettingType.duration("10us", "1h"),
                  ScheduleSettings.DEFAULT_MAX_WAIT,
                  "",
                  "The longest that a link waits for a turn. A lower one shortens turns, which costs throughput. Keep it well below the clients' time-out.")
              .tunedOn(NIC, "1ms 2ms 5ms 10ms 25ms 50ms 100ms 250ms")
              .needingTurns());
  public static final Setting<Integer> WINDOW =
      add(
          Setting.of(
                  "window",
                  SettingType.countOr("auto", 1_000_000),
                  "auto",
                  "How many links of a rail are active at once; auto finds that by probing. With a number, tcp and shm links take turns too.")
              .tunedOn(NIC, "4 8 16 32 64 128 256 512 auto")
              .needingTurns());
  public static final Setting<Integer> TURN_OPS =
      add(
          Setting.of(
                  "turn-ops",
                  SettingType.count(8, 8192),
                  ScheduleSettings.DEFAULT_TURN_OPS,
                  "",
                  "The operations in a turn, unless --max-wait allows fewer.")
              .tunedOn(NIC, "16 32 64 128 256 512 1024")
              .needingTurns());
  public static final Setting<Integer> PASS_PERCENT =
      add(
          Setting.of(
                  "pass-percent",
                  SettingType.count(1, 50),
                  ScheduleSettings.DEFAULT_PASS_PERCENT,
                  "",
                  "The part of a NIC's operations that may go on free passes, outside turns.")
              .tunedOn(NIC, "1 3 10 30")
              .needingTurns());
  public static final Setting<Long> BATCH_SIZE =
      add(
          Setting.of(
                  "batch-size",
                  SettingType.size(64, 256 << 10),
                  (long) Batching.DEFAULT.replyBytes(),
                  "",
                  "On tcp and shm, so many bytes of replies leave at once, without waiting for other links to be served.")
              .tunedOn("shm tcp", "128 1KiB 8KiB 32KiB 256KiB"));
  public static final Setting<Integer> CREDIT_BATCH =
      add(
          Setting.of(
                  "credit-batch",
                  SettingType.count(1, Batching.MAX_CREDITS),
                  Batching.DEFAULT.credits(),
                  "",
                  "On rdma, so many of a link's 8 credits are returned in a message of their own, if no reply has carried them.")
              .tunedOn(NIC, "1 2 4 6"));
  public static final Setting<Long> BULK_THRESHOLD =
      add(
          Setting.of(
                  "bulk-threshold",
                  SettingType.size(1 << 10, 256 << 10),
                  (long) Batching.DEFAULT.bulkBytes(),
                  "",
                  "On rdma, so many bytes of replies go by WRITE, which costs a round trip, and fewer as SENDs.")
              .tunedOn(NIC, "2KiB 4KiB 16KiB 64KiB 256KiB"));
  public static final Setting<Long> STRIPE_SIZE =
      add(
          Setting.of(
                  "stripe-size",
                  SettingType.size(16 << 10, Limits.MAX_VALUE_BYTES),
                  (long) Stripe.DEFAULT_BYTES,
                  "",
                  "A longer value is cut into stripes of at most this size, and spread over the rails.")
              .tunedOn(NIC, "16KiB 32KiB 64KiB 128KiB 256KiB 1MiB 16MiB"));
  public static final Setting<Long> INLINE_SIZE =
      add(
          Setting.of(
                  "inline-size",
                  SettingType.size(0, Bucket.MAX_INLINE_BYTES),
                  (long) Bucket.MAX_INLINE_BYTES,
                  "",
                  "The largest entry, with 10 bytes of header, that the region keeps in its bucket, where one READ finds it.")
              .tunedOn(READS, "0 64 128 240"));
  public static final Setting<Integer> BUCKET_PERCENT =
      add(
          Setting.of(
                  "bucket-percent",
                  SettingType.count(1, 95),
                  Region.Shape.DEFAULT.bucketPercent(),
                  "",
                  "The part of --region-size that buckets may take. The rest is kept for the entries that are not in them.")
              .tunedOn(READS, "2 5 10 25 50 75 90"));

  private Settings() {}

  public static List<Setting<?>> all() {
    return Collections.unmodifiableList(ALL);
  }

  public static List<Setting<?>> tunable() {
    return ALL.stream().filter(setting -> !setting.tuning().values().isEmpty()).toList();
  }

  public static Setting<?> named(String name) {
    return ALL.stream().filter(setting -> setting.name().equals(name)).findAny().orElseThrow();
  }

  private static <T> Setting<T> add(Setting<T> setting) {
    ALL.add(setting);
    return setting;
  }

  private static InetAddress address(String text) {
    try {
      // The JDK takes an empty name for loopback.
      if (!text.isBlank()) {
        return InetAddress.getAllByName(text.strip())[0];
      }
    } catch (UnknownHostException e) {
      throw new UsageException("'" + text + "' is not an IP address or a known host", e);
    }
    throw new UsageException("the address is empty");
  }

  private static String zone(String text) {
    String zone = text.strip();
    if (!Member.isZone(zone)) {
      throw new IllegalArgumentException(
          "'%s' is not a zone's name; write at most %d letters, digits, '.', '_' or '-'"
              .formatted(text, Member.MAX_ZONE_BYTES));
    }
    return zone;
  }
}
