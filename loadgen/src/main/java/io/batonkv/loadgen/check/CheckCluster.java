package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** The nodes of a check, and which of them should be members. */
final class CheckCluster implements AutoCloseable {
  static final int MIN_MEMBERS = 3;
  static final int MAX_MEMBERS = 5;

  private final CheckSettings settings;
  private final CheckLog checkLog;
  private final String secret = UUID.randomUUID().toString();
  private final List<NodeProcess> nodes = new ArrayList<>();
  private final List<NodeProcess> members = new ArrayList<>();
  private final List<InetSocketAddress> respPorts = new ArrayList<>();
  private final @Nullable RespCertificate certificate;
  private final @Nullable PowerSupply power;

  /** The nodes that {@code --join} names. */
  private final List<NodeProcess> seeds;

  private String lastStatus = "";

  /** {@code power} and {@code library} are null unless some fault needs them. */
  CheckCluster(
      CheckSettings settings,
      NamespaceNetwork network,
      @Nullable PowerSupply power,
      @Nullable FaultLibrary library,
      Path directory,
      CheckLog checkLog)
      throws IOException, InterruptedException {
    this.settings = settings;
    this.power = power;
    this.checkLog = checkLog;
    certificate = settings.resp() && network.canCut() ? new RespCertificate(directory) : null;
    List<String> flags =
        List.of(
            "--secret-file=" + Files.writeString(directory.resolve("secret"), secret),
            "--fabrics="
                + settings.fabric()
                + (settings.fabric().equals(CheckSettings.TCP) ? "" : ",tcp"),
            "--schedule=" + (settings.datagrams() ? "datagrams" : "auto"),
            "--lease=" + settings.lease().toNanos() + "ns",
            "--max-data=64MiB",
            "--region-size=4MiB",
            "--snapshot-after=256KiB");
    int firstPort = FreePorts.findFree(3 * MAX_MEMBERS);
    int listed = settings.sharesJoinList() ? MIN_MEMBERS : 1;
    List<NetworkHost> hosts = new ArrayList<>();
    List<String> addresses = new ArrayList<>();
    for (int i = 0; i < MAX_MEMBERS; i++) {
      hosts.add(network.addHost("n" + (i + 1)));
      addresses.add(hosts.get(i).address() + ":" + (firstPort + 2 * i));
    }
    for (int i = 0; i < MAX_MEMBERS; i++) {
      // The nodes differ in their numbers of workers, so that they divide the shards differently.
      List<String> own = new ArrayList<>(flags);
      own.add("--workers=" + (1 + i % 2));
      if (settings.resp()) {
        int port = firstPort + 2 * MAX_MEMBERS + i;
        own.add("--resp-port=" + port);
        respPorts.addAll(
            Endpoints.resolve(InetSocketAddress.createUnresolved(hosts.get(i).address(), port)));
      }
      if (certificate != null) {
        own.addAll(certificate.nodeFlags());
      }
      if (!settings.rdmaWire().isEmpty()) {
        own.add("--rdma-addresses=" + settings.rdmaWire().get(0).getHostAddress());
      }
      if (i > 0 || settings.sharesJoinList()) {
        own.add("--join=" + String.join(",", addresses.subList(0, listed)));
      }
      FaultLibrary.Controls controls = library == null ? null : library.newControls("n" + (i + 1));
      NodeProcess node =
          new NodeProcess(hosts.get(i), firstPort + 2 * i, own, controls, directory, checkLog);
      nodes.add(node);
      if (power != null) {
        power.addDisk(node.disk());
      }
    }
    seeds = List.copyOf(nodes.subList(0, listed));
  }

  /** Throws {@link IOException}, and does not fail the check, if this host cannot run a node. */
  void start() throws CheckFailure, IOException, InterruptedException {
    members.addAll(nodes.subList(0, MIN_MEMBERS));
    String who = settings.sharesJoinList() ? "all" : "all but " + first();
    checkLog.note("starting " + members + ", " + who + " with --join " + seeds);
    for (NodeProcess seed : seeds) {
      seed.start();
    }
    try {
      first().awaitReady();
    } catch (CheckFailure e) {
      if (seeds.stream().anyMatch(NodeProcess::hasExited)) {
        throw new IOException("cannot start a node: " + e.getMessage(), e);
      }
      throw e;
    }
    for (NodeProcess joiner : members.subList(seeds.size(), MIN_MEMBERS)) {
      joiner.start();
    }
    awaitReady();
  }

  /** The node that founds the cluster. */
  NodeProcess first() {
    return nodes.get(0);
  }

  /** A client that is given every address that may come to have a node, beginning with this one. */
  BatonClient.Builder client(NodeProcess first) {
    return access(first).client();
  }

  ClusterAccess access(NodeProcess first) {
    List<NodeProcess> all = new ArrayList<>(nodes);
    Collections.rotate(all, -nodes.indexOf(first));
    List<InetAddress> wire = settings.rdmaWire();
    return new ClusterAccess(
        addressesOf(all),
        settings.fabric(),
        secret,
        wire.isEmpty() ? null : wire.get(1).getHostAddress());
  }

  /**
   * A Redis client that tries every address that may come to have a node, beginning with this
   * one's.
   */
  RespSocket respClient(int firstNode, Duration timeout) {
    return new RespSocket(respPorts, firstNode, secret, certificate, timeout);
  }

  List<NodeProcess> members() {
    return List.copyOf(members);
  }

  List<NodeProcess> spares() {
    return nodes.stream().filter(node -> !members.contains(node)).toList();
  }

  /**
   * The members that may leave. No command line ever changes, so two of the seeds have to stay, or
   * the only one: a node that is wiped then still has its way back.
   */
  List<NodeProcess> removable() {
    boolean hasSpareSeed = seeds.stream().filter(members::contains).count() > 2;
    return members.stream().filter(node -> hasSpareSeed || !seeds.contains(node)).toList();
  }

  void add(NodeProcess spare) throws CheckFailure, IOException, InterruptedException {
    members.add(spare);
    spare.start();
    spare.awaitReady();
  }

  /** Kills every member, and leaves the hosts as a reboot would. */
  void cutPower() throws IOException, InterruptedException {
    requireNonNull(power).cut(members.stream().map(NodeProcess::expectExit).toList());
    for (NodeProcess member : members) {
      member.clearTemporaryFiles();
    }
  }

  /** Begins to drain a member, and returns how to wait for it to be gone. */
  FaultEnd remove(NodeProcess member) throws CheckFailure, IOException, InterruptedException {
    long id = idOf(member, awaitHealthy().map());
    member.expectExit();
    members.remove(member);
    AdminClient admin = admin(members, settings.waitLimit());
    CompletableFuture<?> removal =
        CompletableFuture.runAsync(
            () -> {
              try (admin) {
                admin.remove(id, false);
              } catch (IOException e) {
                checkLog.fail(member + " could not be removed: " + e.getMessage());
                throw new CompletionException(e);
              }
            });
    return () -> {
      checkLog.await(removal::isDone, () -> member + " is still being removed.");
      member.awaitCleanExit();
      member.wipe();
      checkLog.note(member + " is gone");
    };
  }

  void awaitReady() throws CheckFailure, IOException, InterruptedException {
    for (NodeProcess member : members) {
      member.awaitReady();
    }
  }

  /** Waits until the cluster says that it is healthy, with just the members that it should have. */
  ClusterStatus awaitHealthy() throws CheckFailure, IOException, InterruptedException {
    List<ClusterStatus> healthy = new ArrayList<>();
    checkLog.await(
        () -> {
          ClusterStatus report = status(members);
          if (report != null && report.healthy() && hasTheMembers(report.map())) {
            return healthy.add(report);
          }
          Thread.sleep(settings.leases(0.2).toMillis());
          return false;
        },
        () -> "with no fault the cluster is not healthy: " + lastStatus);
    return healthy.get(0);
  }

  /** Waits for a healthy cluster, and returns the node that leads its voters. */
  NodeProcess awaitLeader() throws CheckFailure, IOException, InterruptedException {
    ClusterStatus report = awaitHealthy();
    return members.stream()
        .filter(node -> idOf(node, report.map()) == report.leader())
        .findFirst()
        .orElseThrow();
  }

  /** Null if no leader answered, since only its map is sure to be the latest. */
  @Nullable ClusterStatus status(List<NodeProcess> asked) {
    try (AdminClient admin = admin(asked, settings.leases(6))) {
      ClusterStatus report = admin.status();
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

  private AdminClient admin(List<NodeProcess> asked, Duration timeout) {
    return new ClusterAccess(addressesOf(asked), settings.fabric(), secret, null).admin(timeout);
  }

  private static String addressesOf(List<NodeProcess> nodes) {
    return nodes.stream().map(NodeProcess::address).collect(joining(","));
  }
}
