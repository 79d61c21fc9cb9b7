package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.loadgen.check.host.Network;
import io.batonkv.server.admin.Admin;
import io.batonkv.server.admin.Report;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** The nodes of a check, and which of them should be members. */
final class Cluster implements AutoCloseable {
  static final int FEWEST = 3;
  static final int MOST = 5;

  private final CheckSettings settings;
  private final Timeline timeline;
  private final byte[] secret = UUID.randomUUID().toString().getBytes(US_ASCII);
  private final List<NodeProcess> nodes = new ArrayList<>();
  private final List<NodeProcess> members = new ArrayList<>();
  private String lastStatus = "";

  Cluster(CheckSettings settings, Network network, Path directory, Timeline timeline)
      throws IOException, InterruptedException {
    this.settings = settings;
    this.timeline = timeline;
    List<String> flags =
        List.of(
            "--secret-file=" + Files.write(directory.resolve("secret"), secret),
            "--fabrics=" + settings.fabric() + (settings.isOneSided() ? ",tcp" : ""),
            "--lease=" + settings.lease().toNanos() + "ns",
            "--max-data=64MiB",
            "--region-size=4MiB",
            "--snapshot-after=256KiB");
    int firstPort = Ports.findFree(2 * MOST);
    for (int i = 0; i < MOST; i++) {
      // Unequal counts of workers put a shard's copies on unlike workers.
      List<String> own = new ArrayList<>(flags);
      own.add("--workers=" + (1 + i % 2));
      nodes.add(
          new NodeProcess(
              network.addHost("n" + (i + 1)), firstPort + 2 * i, own, directory, timeline));
    }
  }

  /** Fails with an exception that is no finding if the first node cannot run here at all. */
  void start() throws Finding, IOException, InterruptedException {
    NodeProcess founder = nodes.get(0);
    founder.start(null);
    try {
      founder.awaitReady();
    } catch (Finding e) {
      throw new IOException("cannot start a node: " + e.getMessage(), e);
    }
    members.addAll(nodes.subList(0, FEWEST));
    for (NodeProcess joiner : nodes.subList(1, FEWEST)) {
      joiner.start(founder);
    }
    awaitReady();
  }

  byte[] secret() {
    return secret.clone();
  }

  /** Every address that may come to have a node. */
  String addresses() {
    return addressesOf(nodes);
  }

  List<NodeProcess> members() {
    return List.copyOf(members);
  }

  List<NodeProcess> spares() {
    return nodes.stream().filter(node -> !members.contains(node)).toList();
  }

  void add(NodeProcess spare, NodeProcess contact)
      throws Finding, IOException, InterruptedException {
    members.add(spare);
    spare.start(contact);
    spare.awaitReady();
  }

  /** Begins to drain a member, and returns how to wait for it to be gone. */
  Repair remove(NodeProcess member) throws Finding, IOException, InterruptedException {
    long id = idOf(member, awaitHealthy().map());
    member.expectExit();
    members.remove(member);
    Admin admin = admin(members, settings.patience());
    CompletableFuture<?> removal =
        CompletableFuture.runAsync(
            () -> {
              try (admin) {
                admin.remove(id, false);
              } catch (IOException e) {
                timeline.fail(member + " could not be removed: " + e.getMessage());
                throw new CompletionException(e);
              }
            });
    return () -> {
      timeline.await(removal::isDone, () -> member + " is still being removed.");
      member.awaitCleanExit();
      member.wipe();
      timeline.note(member + " is gone");
    };
  }

  void awaitReady() throws Finding, IOException, InterruptedException {
    for (NodeProcess member : members) {
      member.awaitReady();
    }
  }

  /** Waits until the cluster says that it is healthy, with just the members that it should have. */
  Report awaitHealthy() throws Finding, IOException, InterruptedException {
    List<Report> healthy = new ArrayList<>();
    timeline.await(
        () -> {
          Report report = status(members);
          if (report != null && report.healthy() && hasTheMembers(report.map())) {
            return healthy.add(report);
          }
          Thread.sleep(settings.leases(0.2).toMillis());
          return false;
        },
        () -> "with no fault the cluster is not healthy: " + lastStatus);
    return healthy.get(0);
  }

  /** Null if no leader answered, since only its map is sure to be the latest. */
  @Nullable Report status(List<NodeProcess> asked) {
    try (Admin admin = admin(asked, settings.leases(6))) {
      Report report = admin.status();
      lastStatus =
          report.healthy() ? "its members are " + report.map().members() : report.problem();
      return report.leader() == Member.NONE ? null : report;
    } catch (IOException e) {
      lastStatus = String.valueOf(e.getMessage());
      return null;
    }
  }

  /** {@link Member#NONE} if the map has no member at its address. */
  static long idOf(NodeProcess node, ClusterMap map) {
    return map.members().stream()
        .filter(member -> member.address().equals(node.address()))
        .mapToLong(Member::id)
        .findFirst()
        .orElse(Member.NONE);
  }

  void inspectLogs() throws IOException {
    for (NodeProcess node : nodes) {
      node.inspectLog();
    }
  }

  @Override
  public void close() {
    nodes.forEach(NodeProcess::close);
  }

  private boolean hasTheMembers(ClusterMap map) {
    return map.members().size() == members.size()
        && map.members().stream().allMatch(Member::isWilling)
        && members.stream().allMatch(node -> idOf(node, map) != Member.NONE);
  }

  private Admin admin(List<NodeProcess> asked, Duration timeout) {
    return new Admin(NodeAddresses.parse(addressesOf(asked)), Secret.of(secret), timeout);
  }

  private static String addressesOf(List<NodeProcess> nodes) {
    return nodes.stream().map(NodeProcess::address).collect(joining(","));
  }
}
