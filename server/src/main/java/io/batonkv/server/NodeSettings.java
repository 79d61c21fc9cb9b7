package io.batonkv.server;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.server.cluster.ClusterSettings;
import io.batonkv.server.journal.JournalSettings;
import io.batonkv.server.log.Fsync;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How a node runs. Values outside their limits are refused with an {@link IllegalArgumentException}
 * that names the flag.
 *
 * @param port zero for any free one; rdma listens on the next
 * @param dataDir null to keep nothing after the node stops
 * @param fabrics each of which must then work; empty for all that do
 * @param rdmaAddresses empty for all that have a device
 * @param shmDir where shm keeps its files, which must then work; null for /dev/shm
 * @param insecure allows an address other than loopback without a secret
 */
public record NodeSettings(
    InetAddress bind,
    int port,
    @Nullable Path dataDir,
    JournalSettings journal,
    ClusterSettings cluster,
    List<String> fabrics,
    List<InetAddress> rdmaAddresses,
    @Nullable Path shmDir,
    long maxData,
    long regionSize,
    int workers,
    Duration lease,
    ScheduleSettings schedule,
    LinkSettings links,
    Secret secret,
    boolean insecure) {
  public static final long MIN_SIZE = 1 << 20;

  private static final long MAX_SIZE = RegionLayout.MAX_BYTES;
  private static final long MIN_SNAPSHOT_AFTER = 64 << 10;
  private static final int MAX_WORKERS = 64;
  private static final Duration MIN_LEASE = Duration.ofMillis(10);
  private static final Duration MAX_LEASE = Duration.ofMinutes(10);

  public NodeSettings {
    fabrics =
        fabrics.stream().map(name -> name.strip().toLowerCase(Locale.ROOT)).distinct().toList();
    rdmaAddresses = rdmaAddresses.stream().distinct().toList();
    require(port >= 0 && port < 65535, "--port is %d; it must be from 0 to 65534", port);
    for (String fabric : fabrics) {
      require(
          Fabrics.NAMES.contains(fabric),
          "--fabrics has '%s'; choose from %s",
          fabric,
          String.join(", ", Fabrics.NAMES));
    }
    require(
        maxData >= MIN_SIZE && maxData <= MAX_SIZE,
        "--max-data is %d bytes; it must be from 1MiB to 1TiB",
        maxData);
    require(
        regionSize >= MIN_SIZE && regionSize <= MAX_SIZE,
        "--region-size is %d bytes; it must be from 1MiB to 1TiB",
        regionSize);
    require(
        journal.snapshotAfter() >= MIN_SNAPSHOT_AFTER && journal.snapshotAfter() <= MAX_SIZE,
        "--snapshot-after is %d bytes; it must be from 64KiB to 1TiB",
        journal.snapshotAfter());
    require(
        workers >= 1 && workers <= MAX_WORKERS,
        "--workers is %d; it must be from 1 to 64",
        workers);
    require(
        lease.compareTo(MIN_LEASE) >= 0 && lease.compareTo(MAX_LEASE) <= 0,
        "--lease must be from 10ms to 10m");
    require(
        links.idleTimeout().isZero() || links.idleTimeout().compareTo(lease) >= 0,
        "--idle-timeout must be 0, for none, or at least --lease, %d ms: a client that only reads is heard no more often",
        lease.toMillis());
    require(
        bind.isLoopbackAddress() || secret.isSet() || insecure,
        "anyone who can reach %s could read and write the data; give --secret-file, or --insecure to accept that",
        bind.getHostAddress());
  }

  /** Starts from the defaults. */
  public static Builder builder() {
    return new Builder();
  }

  /** The same, for a node that joins these members. */
  public NodeSettings joining(List<InetSocketAddress> members) {
    return new NodeSettings(
        bind,
        port,
        dataDir,
        journal,
        cluster.joining(members),
        fabrics,
        rdmaAddresses,
        shmDir,
        maxData,
        regionSize,
        workers,
        lease,
        schedule,
        links,
        secret,
        insecure);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static void require(boolean valid, String format, Object... arguments) {
    if (!valid) {
      throw new IllegalArgumentException(format.formatted(arguments));
    }
  }

  /** The settings, one at a time. */
  public static final class Builder {
    private InetAddress bind = InetAddress.getLoopbackAddress();
    private int port = NodeAddresses.DEFAULT_PORT;
    private @Nullable Path dataDir;
    private ClusterSettings cluster = ClusterSettings.DEFAULTS;
    private Fsync fsync = Fsync.EVERYSEC;
    private long snapshotAfter = 256L << 20;
    private List<String> fabrics = List.of();
    private List<InetAddress> rdmaAddresses = List.of();
    private @Nullable Path shmDir;
    private long maxData = 1L << 30;
    private long regionSize = 256L << 20;
    private int workers = Math.max(1, Math.min(4, Runtime.getRuntime().availableProcessors() / 2));
    private Duration lease = Duration.ofMillis(500);
    private ScheduleSettings schedule = ScheduleSettings.AUTO;
    private long bufferPool = LinkSettings.defaultPoolBytes();
    private int maxLinks = LinkSettings.DEFAULT_MAX_LINKS;
    private @Nullable Duration idleTimeout;
    private Secret secret = Secret.NONE;
    private boolean insecure;

    private Builder() {}

    public Builder bind(InetAddress bind) {
      this.bind = bind;
      return this;
    }

    public Builder port(int port) {
      this.port = port;
      return this;
    }

    public Builder dataDir(@Nullable Path dataDir) {
      this.dataDir = dataDir;
      return this;
    }

    public Builder cluster(ClusterSettings cluster) {
      this.cluster = cluster;
      return this;
    }

    public Builder fsync(Fsync fsync) {
      this.fsync = fsync;
      return this;
    }

    public Builder snapshotAfter(long snapshotAfter) {
      this.snapshotAfter = snapshotAfter;
      return this;
    }

    public Builder fabrics(List<String> fabrics) {
      this.fabrics = fabrics;
      return this;
    }

    public Builder rdmaAddresses(List<InetAddress> rdmaAddresses) {
      this.rdmaAddresses = rdmaAddresses;
      return this;
    }

    public Builder shmDir(@Nullable Path shmDir) {
      this.shmDir = shmDir;
      return this;
    }

    public Builder maxData(long maxData) {
      this.maxData = maxData;
      return this;
    }

    public Builder regionSize(long regionSize) {
      this.regionSize = regionSize;
      return this;
    }

    public Builder workers(int workers) {
      this.workers = workers;
      return this;
    }

    public Builder lease(Duration lease) {
      this.lease = lease;
      return this;
    }

    public Builder schedule(ScheduleSettings schedule) {
      this.schedule = schedule;
      return this;
    }

    public Builder bufferPool(long bufferPool) {
      this.bufferPool = bufferPool;
      return this;
    }

    public Builder maxLinks(int maxLinks) {
      this.maxLinks = maxLinks;
      return this;
    }

    public Builder idleTimeout(Duration idleTimeout) {
      this.idleTimeout = idleTimeout;
      return this;
    }

    public Builder secret(Secret secret) {
      this.secret = secret;
      return this;
    }

    public Builder insecure(boolean insecure) {
      this.insecure = insecure;
      return this;
    }

    public NodeSettings build() {
      return new NodeSettings(
          bind,
          port,
          dataDir,
          new JournalSettings(fsync, snapshotAfter),
          cluster,
          fabrics,
          rdmaAddresses,
          shmDir,
          maxData,
          regionSize,
          workers,
          lease,
          schedule,
          new LinkSettings(
              bufferPool,
              maxLinks,
              requireNonNullElse(
                  idleTimeout, Collections.max(List.of(LinkSettings.DEFAULT_IDLE_TIMEOUT, lease)))),
          secret,
          insecure);
    }
  }
}
