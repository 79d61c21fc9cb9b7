package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.batonkv.server.access.AccessSettings;
import io.batonkv.server.cluster.ClusterSettings;
import io.batonkv.server.persist.JournalSettings;
import io.batonkv.server.table.Region;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.tls.TlsMode;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a node runs: a value for each of the {@link Settings}, and its secret. Values that are not
 * allowed, alone or together, are refused with an {@link IllegalArgumentException} that names the
 * flag.
 */
public final class NodeSettings {
  /** Why a node {@link #withholdsRdma}, as it and the doctor say it. */
  public static final String RDMA_IS_OPT_IN =
      "beyond loopback it must be named, as in --fabrics rdma,shm,tcp; it is not encrypted, so that trusts all who can reach the RDMA network with the data";

  private static final Duration DEFAULT_IDLE_TIMEOUT = Duration.ofMinutes(5);

  /** By name. A setting that has neither a value nor a default is left out. */
  private final Map<String, Object> values;

  private final Secret secret;
  private final ClusterSettings cluster;
  private final ScheduleSettings schedule;

  private NodeSettings(Map<String, Object> values, Secret secret) {
    this.values = Map.copyOf(values);
    this.secret = secret;
    cluster =
        new ClusterSettings(
            get(Settings.JOIN),
            find(Settings.ADVERTISE),
            requireNonNullElse(find(Settings.ZONE), ""),
            get(Settings.REPLICAS),
            get(Settings.MIN_IN_SYNC));
    schedule =
        new ScheduleSettings(
            get(Settings.SCHEDULE),
            get(Settings.MAX_WAIT),
            get(Settings.WINDOW),
            get(Settings.TURN_OPS),
            get(Settings.PASS_PERCENT));
    checkTogether();
  }

  /**
   * Starts from the defaults, but with no data directory: only {@code baton server} chooses one.
   */
  public static Builder builder() {
    Map<String, Object> defaults = new HashMap<>();
    for (Setting<?> setting : Settings.all()) {
      Optional.ofNullable(setting.fallback())
          .ifPresent(value -> defaults.put(setting.name(), value));
    }
    return new Builder(defaults, Secret.NONE);
  }

  public Builder toBuilder() {
    return new Builder(new HashMap<>(values), secret);
  }

  /** The same, for a node that joins these members. */
  public NodeSettings joining(List<InetSocketAddress> members) {
    return toBuilder().set(Settings.JOIN, members).build();
  }

  /** Of a setting that has a default. */
  public <T> T get(Setting<T> setting) {
    return requireNonNull(find(setting));
  }

  @SuppressWarnings(
      "unchecked") // Only Builder.set, and the setting's own default, put a value there.
  public <T> @Nullable T find(Setting<T> setting) {
    return (T) values.get(setting.name());
  }

  /** As a config file would have it. */
  public <T> String textOf(Setting<T> setting) {
    return setting.type().writer().apply(get(setting));
  }

  public InetAddress bind() {
    return get(Settings.BIND);
  }

  public int port() {
    return get(Settings.PORT);
  }

  public long maxData() {
    return get(Settings.MAX_DATA);
  }

  /** The most that the region may grow to, in whole pages. */
  public long regionSize() {
    return requireNonNullElse(find(Settings.REGION_SIZE), Region.limitFor(maxData()))
        & -RegionMemory.PAGE_BYTES;
  }

  /** About what the region takes when the store is full. */
  public long fullRegionSize() {
    return Math.min(regionSize(), maxData());
  }

  public int workers() {
    return get(Settings.WORKERS);
  }

  public Duration lease() {
    return get(Settings.LEASE);
  }

  /** Each of which must then work; empty for all that do. */
  public List<String> fabrics() {
    return get(Settings.FABRICS);
  }

  /** Whether the node is to offer this fabric, if it can. */
  public boolean wants(String fabric) {
    return fabrics().isEmpty()
        ? !(fabric.equals(RdmaDialer.NAME) && withholdsRdma())
        : fabrics().contains(fabric);
  }

  /** Whether rdma is left out only because the operator has not named it. */
  public boolean withholdsRdma() {
    return !bind().isLoopbackAddress() && fabrics().isEmpty() && !namesRdma();
  }

  public boolean namesRdma() {
    return fabrics().contains(RdmaDialer.NAME) || !rdmaAddresses().isEmpty();
  }

  /** Empty for all that have a device. */
  public List<InetAddress> rdmaAddresses() {
    return get(Settings.RDMA_ADDRESSES);
  }

  /** Null to keep nothing after the node stops. */
  public @Nullable Path dataDir() {
    return find(Settings.DATA_DIR);
  }

  public @Nullable Path shmDir() {
    return find(Settings.SHM_DIR);
  }

  /** Zero to close no link for being idle. */
  Duration idleTimeout() {
    return requireNonNullElse(
        find(Settings.IDLE_TIMEOUT), Collections.max(List.of(DEFAULT_IDLE_TIMEOUT, lease())));
  }

  public Secret secret() {
    return secret;
  }

  public AccessSettings access() {
    return new AccessSettings(
        secret,
        find(Settings.SECRET_FILE),
        get(Settings.TLS),
        find(Settings.TLS_CERT),
        find(Settings.TLS_KEY),
        find(Settings.TLS_CA));
  }

  /** Whether the Redis port and the admin port speak TLS. Their clients need a real certificate. */
  public boolean encryptsPorts() {
    return find(Settings.TLS_CERT) != null && get(Settings.TLS) != TlsMode.OFF;
  }

  public JournalSettings journal() {
    return new JournalSettings(get(Settings.FSYNC), get(Settings.SNAPSHOT_AFTER));
  }

  public ClusterSettings cluster() {
    return cluster;
  }

  public ScheduleSettings schedule() {
    return schedule;
  }

  public Batching batching() {
    return new Batching(
        get(Settings.BATCH_SIZE).intValue(),
        get(Settings.BULK_THRESHOLD).intValue(),
        get(Settings.CREDIT_BATCH));
  }

  public Region.Shape regionShape() {
    return new Region.Shape(get(Settings.BUCKET_PERCENT), get(Settings.INLINE_SIZE).intValue());
  }

  public int stripeBytes() {
    return get(Settings.STRIPE_SIZE).intValue();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NodeSettings that
        && values.equals(that.values)
        && secret.equals(that.secret);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  private void checkTogether() {
    long poolBytes = get(Settings.BUFFER_POOL);
    long heapBytes = Runtime.getRuntime().maxMemory();
    require(
        poolBytes <= Math.max(BufferBudget.MIN_BYTES, heapBytes / 2),
        "--buffer-pool is %dMiB, more than half of the heap's %dMiB; lower it, or raise -Xmx in BATON_JAVA_OPTS",
        poolBytes >> 20,
        heapBytes >> 20);
    require(
        idleTimeout().isZero() || idleTimeout().compareTo(lease()) >= 0,
        "--idle-timeout must be 0, for none, or at least --lease, %d ms: a client that only reads is heard no more often",
        lease().toMillis());
    require(
        port() == 0 || !Objects.equals(find(Settings.ADMIN_PORT), port()),
        "--admin-port and --port are both %d; give each its own",
        port());
    Integer respPort = requireNonNullElse(find(Settings.RESP_PORT), 0);
    require(
        respPort == 0 || (respPort != port() && !respPort.equals(find(Settings.ADMIN_PORT))),
        "--resp-port and %s are both %d; give each its own",
        respPort == port() ? "--port" : "--admin-port",
        respPort);
    require(
        dataDir() == null || !get(Settings.IN_MEMORY),
        "--in-memory keeps nothing, and --data-dir is %s; give only one of them",
        String.valueOf(dataDir()));
    checkSecurity();
  }

  private void checkSecurity() {
    boolean certified = find(Settings.TLS_CERT) != null;
    require(
        certified == (find(Settings.TLS_KEY) != null),
        "give both --tls-cert and --tls-key, or neither");
    require(
        certified || find(Settings.TLS_CA) == null,
        "with --tls-ca, nodes accept only the certificates that it has issued; give --tls-cert and --tls-key too");
    require(
        certified || find(Settings.RESP_PORT) == null || !get(Settings.TLS).covers(bind()),
        "the Redis port on %s would send passwords and data in the clear; give --tls-cert and --tls-key, or --tls off to accept that",
        bind().getHostAddress());
    require(
        bind().isLoopbackAddress() || secret.isSet() || get(Settings.INSECURE),
        "anyone who can reach %s could read and write the data; give --secret-file, or --insecure to accept that",
        bind().getHostAddress());
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static void require(boolean valid, String format, Object... arguments) {
    if (!valid) {
      throw new IllegalArgumentException(format.formatted(arguments));
    }
  }

  /** The settings, one at a time. The commonest have methods of their own. */
  public static final class Builder {
    private final Map<String, Object> values;
    private Secret secret;

    private Builder(Map<String, Object> values, Secret secret) {
      this.values = values;
      this.secret = secret;
    }

    /** Null stands for the default. */
    public <T> Builder set(Setting<T> setting, @Nullable T value) {
      values.compute(
          setting.name(),
          (name, old) -> value == null ? setting.fallback() : setting.checked(value));
      return this;
    }

    public <T> Builder parse(Setting<T> setting, String text) {
      return set(setting, setting.type().parse(text));
    }

    public Builder port(int value) {
      return set(Settings.PORT, value);
    }

    public Builder dataDir(@Nullable Path value) {
      return set(Settings.DATA_DIR, value);
    }

    public Builder fabrics(List<String> value) {
      return set(Settings.FABRICS, value);
    }

    public Builder maxData(long value) {
      return set(Settings.MAX_DATA, value);
    }

    public Builder regionSize(long value) {
      return set(Settings.REGION_SIZE, value);
    }

    public Builder workers(int value) {
      return set(Settings.WORKERS, value);
    }

    public Builder lease(Duration value) {
      return set(Settings.LEASE, value);
    }

    public Builder schedule(ScheduleSettings schedule) {
      return set(Settings.SCHEDULE, schedule.policy())
          .set(Settings.MAX_WAIT, schedule.maxWait())
          .set(Settings.WINDOW, schedule.window())
          .set(Settings.TURN_OPS, schedule.turnOps())
          .set(Settings.PASS_PERCENT, schedule.passPercent());
    }

    public Builder secret(Secret secret) {
      this.secret = secret;
      return this;
    }

    public NodeSettings build() {
      return new NodeSettings(values, secret);
    }
  }
}
