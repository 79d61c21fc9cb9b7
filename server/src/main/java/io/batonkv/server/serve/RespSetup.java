package io.batonkv.server.serve;

import static java.util.Objects.requireNonNull;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.access.Access;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.engine.WhenFull;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.resp.RespNode;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.transport.connect.DialSettings;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;

/** Describes a node to its Redis port. */
final class RespSetup {
  /** A command outwaits a failover by this much. */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  private static final int LEASES_IN_A_FAILOVER = 4;

  private RespSetup() {}

  static RespNode of(
      NodeSettings settings,
      Access access,
      int port,
      Membership membership,
      Fabrics fabrics,
      WorkerPool workers,
      ExpiryClock clock,
      MetricRegistry metrics) {
    return new RespNode(
        new DialSettings(
            DialSettings.AUTO,
            access.credentials(),
            PATIENCE.plus(settings.lease().multipliedBy(LEASES_IN_A_FAILOVER)),
            ClusterMap.MAX_REPLICAS,
            settings.rdmaAddresses()),
        access,
        () -> membership.greet(fabrics.region().layout().nonce()),
        membership::status,
        clock,
        workers.stats(),
        name -> ((DescribedGauge) requireNonNull(metrics.getMetrics().get(name))).getValue(),
        configOf(settings, port),
        settings.get(Settings.MAX_LINKS),
        settings.get(Settings.BUFFER_POOL) / 2);
  }

  /** The settings under the names that Valkey has for them. */
  private static Map<String, String> configOf(NodeSettings settings, int port) {
    Fsync fsync = settings.get(Settings.FSYNC);
    Map<String, String> config = new TreeMap<>();
    config.put("appendfsync", fsync == Fsync.NEVER ? "no" : settings.textOf(Settings.FSYNC));
    config.put("appendonly", settings.dataDir() == null ? "no" : "yes");
    config.put("databases", "1");
    config.put("maxclients", "" + settings.get(Settings.MAX_LINKS));
    config.put("maxmemory", "" + settings.maxData());
    config.put(
        "maxmemory-policy",
        settings.get(Settings.WHEN_FULL) == WhenFull.EVICT ? "allkeys-lfu" : "noeviction");
    config.put("notify-keyspace-events", "");
    config.put("port", "" + port);
    config.put("proto-max-bulk-len", "" + Limits.MAX_VALUE_BYTES);
    config.put("save", "");
    config.put("timeout", "0");
    return config;
  }
}
