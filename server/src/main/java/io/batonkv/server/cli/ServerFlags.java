package io.batonkv.server.cli;

import io.batonkv.server.LinkSettings;
import io.batonkv.server.NodeSettings;
import io.batonkv.server.cli.support.Counts;
import io.batonkv.server.cli.support.Durations;
import io.batonkv.server.cli.support.LinkFlags;
import io.batonkv.server.cli.support.SecretFile;
import io.batonkv.server.cli.support.Sizes;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.server.cluster.ClusterSettings;
import io.batonkv.server.log.Fsync;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/**
 * The flags of {@code baton server}. One that is not given leaves {@link NodeSettings}' default.
 */
final class ServerFlags {
  private static final String COMMA = "\\s*,\\s*";

  @Option(
      names = "--bind",
      paramLabel = "ADDRESS",
      converter = Address.class,
      description = "Default: 127.0.0.1. Beyond loopback it needs --secret-file or --insecure.")
  private @Nullable InetAddress bind;

  @Option(
      names = "--port",
      paramLabel = "N",
      converter = Port.class,
      description = "Default: 7400; 0 takes a free one. rdma listens on the next.")
  private @Nullable Integer port;

  @Option(
      names = "--data-dir",
      paramLabel = "DIR",
      description = "Where the log and snapshots go. Default: nothing is kept.")
  private @Nullable Path dataDir;

  @Option(
      names = "--fsync",
      paramLabel = "always|everysec|never",
      description =
          "What a power loss may take: nothing, about a second, or what the system had not written. Default: everysec.")
  private @Nullable Fsync fsync;

  @Option(
      names = "--snapshot-after",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description =
          "Dead bytes in a worker's files, if also more than its live ones, that start a snapshot. Default: 256MiB.")
  private @Nullable Long snapshotAfter;

  @Option(
      names = "--join",
      paramLabel = "HOST:PORT,...",
      converter = LinkFlags.Nodes.class,
      description =
          "Any member of the cluster to join. Default: be one alone, which others may join.")
  private @Nullable String join;

  @Option(
      names = "--advertise",
      paramLabel = "HOST",
      description =
          "By which clients and nodes reach this one. Default: --bind, or for 0.0.0.0, the address that joining used.")
  private @Nullable String advertise;

  @Option(
      names = "--replicas",
      paramLabel = "N",
      converter = Counts.class,
      description = "The most copies of each shard; set on the first node. Default: 3.")
  private int replicas = ClusterSettings.DEFAULTS.replicas();

  @Option(
      names = "--min-in-sync",
      paramLabel = "N",
      converter = Counts.class,
      description =
          "With fewer copies in sync, writes are refused; set on the first node. Default: 1.")
  private int minInSync = ClusterSettings.DEFAULTS.minInSync();

  @Option(
      names = "--fabrics",
      paramLabel = "F",
      split = COMMA,
      splitSynopsisLabel = ",",
      description = "Of rdma, shm and tcp; each must then work. Default: those that do.")
  private @Nullable List<String> fabrics;

  @Option(
      names = "--rdma-addresses",
      paramLabel = "IP",
      split = COMMA,
      splitSynopsisLabel = ",",
      converter = Address.class,
      description = "Default: all that have an RDMA device.")
  private @Nullable List<InetAddress> rdmaAddresses;

  @Option(
      names = "--shm-dir",
      paramLabel = "DIR",
      description = "Where shm keeps the region and its rings: best a tmpfs. Default: /dev/shm.")
  private @Nullable Path shmDir;

  @Option(
      names = "--max-data",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "Writes beyond this are refused. Default: 1GiB.")
  private @Nullable Long maxData;

  @Option(
      names = "--region-size",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "Memory that rdma and shm clients read for themselves. Default: 256MiB.")
  private @Nullable Long regionSize;

  @Option(
      names = "--workers",
      paramLabel = "N",
      converter = Counts.class,
      description = "Default: half the cores, at most 4.")
  private @Nullable Integer workers;

  @Option(
      names = "--lease",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description =
          "How long a read lease lasts. A failover takes a little over twice as long. Default: 500ms.")
  private @Nullable Duration lease;

  @Option(
      names = "--schedule",
      paramLabel = "auto|off",
      description = "Whether rdma links take turns when that gains throughput. Default: auto.")
  private Schedule schedule = Schedule.AUTO;

  @Option(
      names = "--max-wait",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "The longest that a link waits for a turn. Default: 250ms.")
  private Duration maxWait = ScheduleSettings.DEFAULT_MAX_WAIT;

  @Option(
      names = "--window",
      paramLabel = "N",
      converter = Counts.class,
      description =
          "Keep this many links active at once, on any fabric. Default: found by probing.")
  private int window = ScheduleSettings.ADAPTIVE;

  @Option(
      names = "--buffer-pool",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description =
          "Heap for clients' large requests and replies, at least 48MiB. Default: 256MiB, or a quarter of the heap.")
  private @Nullable Long bufferPool;

  @Option(
      names = "--max-links",
      paramLabel = "N",
      converter = Counts.class,
      description = "Clients' links beyond this are refused. Default: 32768.")
  private int maxLinks = LinkSettings.DEFAULT_MAX_LINKS;

  @Option(
      names = "--idle-timeout",
      paramLabel = "T",
      description = "Closes a client's link after this long a silence; 0 never does. Default: 5m.")
  private @Nullable Duration idleTimeout;

  @Option(
      names = "--secret-file",
      paramLabel = "FILE",
      description = "A secret of 16 bytes to 4KiB, which clients must prove that they have.")
  private @Nullable Path secretFile;

  // Without the fallback, Picocli would make the flag mean the opposite of a variable's "true".
  @Option(
      names = "--insecure",
      fallbackValue = "true",
      description = "Serve beyond loopback with no secret.")
  private boolean insecure;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Properties, named as these flags are.")
  @SuppressWarnings("UnusedVariable") // FlagDefaults reads it through Picocli.
  private @Nullable Path config;

  NodeSettings settings() {
    NodeSettings.Builder node =
        NodeSettings.builder()
            .dataDir(dataDir)
            .shmDir(shmDir)
            .maxLinks(maxLinks)
            .insecure(insecure);
    Optional.ofNullable(bind).ifPresent(node::bind);
    Optional.ofNullable(port).ifPresent(node::port);
    Optional.ofNullable(fsync).ifPresent(node::fsync);
    Optional.ofNullable(snapshotAfter).ifPresent(node::snapshotAfter);
    Optional.ofNullable(fabrics).ifPresent(node::fabrics);
    Optional.ofNullable(rdmaAddresses).ifPresent(node::rdmaAddresses);
    Optional.ofNullable(maxData).ifPresent(node::maxData);
    Optional.ofNullable(regionSize).ifPresent(node::regionSize);
    Optional.ofNullable(workers).ifPresent(node::workers);
    Optional.ofNullable(lease).ifPresent(node::lease);
    Optional.ofNullable(bufferPool).ifPresent(node::bufferPool);
    Optional.ofNullable(idleTimeout).ifPresent(node::idleTimeout);
    Optional.ofNullable(secretFile).map(SecretFile::read).map(Secret::of).ifPresent(node::secret);
    List<InetSocketAddress> members = join == null ? List.of() : NodeAddresses.parse(join);
    node.cluster(
        UsageException.check(() -> new ClusterSettings(members, advertise, replicas, minInSync)));
    return UsageException.check(
        () ->
            node.schedule(new ScheduleSettings(schedule == Schedule.AUTO, maxWait, window))
                .build());
  }

  enum Schedule {
    AUTO,
    OFF
  }

  static final class Port implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return (int) Counts.parse(text, 0, 65_534);
    }
  }

  static final class Address implements ITypeConverter<InetAddress> {
    @Override
    public InetAddress convert(String text) {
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
  }
}
