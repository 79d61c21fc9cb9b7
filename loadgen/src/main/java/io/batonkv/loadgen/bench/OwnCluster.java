package io.batonkv.loadgen.bench;

import io.batonkv.server.access.NodeKeys;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Credentials;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Starts the nodes that a run has in its own process. */
public final class OwnCluster {
  /** Only a cluster that is stuck takes this long. */
  private static final Duration TIMEOUT = Duration.ofMinutes(2);

  private static final long POLL_MS = 50;

  private OwnCluster() {}

  /** Returns their addresses, once the shards have spread over them. */
  static List<InetSocketAddress> start(NodeSettings settings, int count, Teardown teardown)
      throws Exception {
    List<InetSocketAddress> addresses = new ArrayList<>();
    while (addresses.size() < count) {
      NodeSettings next = withNewDataDir(settings.joining(List.copyOf(addresses)), teardown);
      // All end together, so a handover would only wait for a majority that has gone.
      addresses.add(teardown.open(() -> Node.start(next), Node::closeWithoutHandover).address());
    }
    if (count > 1) {
      awaitHealthy(addresses, new NodeKeys(settings.access()).credentials());
    }
    return addresses;
  }

  /** A node starts empty and leaves nothing, so the data directory only says where to make one. */
  private static NodeSettings withNewDataDir(NodeSettings settings, Teardown teardown)
      throws Exception {
    Path parent = settings.dataDir();
    return parent == null
        ? settings
        : settings.toBuilder().dataDir(teardown.newDirectory(parent)).build();
  }

  public static void awaitHealthy(List<InetSocketAddress> addresses, Credentials credentials)
      throws IOException, InterruptedException {
    long startNs = System.nanoTime();
    try (AdminClient admin = new AdminClient(addresses, credentials, TIMEOUT)) {
      for (ClusterStatus report = admin.status(); !report.healthy(); report = admin.status()) {
        if (System.nanoTime() - startNs > TIMEOUT.toNanos()) {
          throw new IOException(
              "the run's own cluster is not healthy after "
                  + TIMEOUT.toSeconds()
                  + " s: "
                  + report.problem());
        }
        Thread.sleep(POLL_MS);
      }
    }
  }
}
