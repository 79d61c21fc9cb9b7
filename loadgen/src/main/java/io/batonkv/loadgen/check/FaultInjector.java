package io.batonkv.loadgen.check;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** Does each kind of fault to a victim, and says how to end it. */
final class FaultInjector {
  private static final double NEW_CLIENT_PERIOD_LEASES = 0.5;
  private static final int NEW_CLIENT_TIMEOUT_LEASES = 3;

  private final CheckSettings settings;
  private final CheckCluster cluster;
  private final NamespaceNetwork network;
  private final List<NetworkHost> clientHosts;
  private final CheckLoad load;

  private final CheckLog checkLog;
  private final SplittableRandom random;
  private int newClients;

  FaultInjector(
      CheckSettings settings,
      CheckCluster cluster,
      NamespaceNetwork network,
      List<NetworkHost> clientHosts,
      CheckLoad load,
      CheckLog checkLog,
      SplittableRandom random) {
    this.settings = settings;
    this.cluster = cluster;
    this.network = network;
    this.clientHosts = clientHosts;
    this.load = load;

    this.checkLog = checkLog;
    this.random = random;
  }

  /** {@code healthy} says that the cluster has recovered from every earlier fault. */
  FaultEnd inject(Fault fault, NodeProcess victim, boolean healthy)
      throws CheckFailure, IOException, InterruptedException {
    return switch (fault) {
      case KILL -> kill(victim);
      case PAUSE -> pause(victim);
      case STOP -> stop(victim);
      case RESTART -> restart();
      case POWER -> cutPower(victim, healthy);
      case WIPE -> wipe(victim);
      case JOIN -> join(victim);
      case REMOVE -> remove(victim);
      case PARTITION -> partition(victim, true);
      case ONE_WAY -> partition(victim, false);
      case PAIR -> cutPair(victim);
    };
  }

  /**
   * The moment between a write's commit and its answer is too short for a kill to hit often. Losing
   * the node's last answers first makes sure that some clients repeat a write that took effect.
   */
  private FaultEnd kill(NodeProcess victim) throws CheckFailure, IOException, InterruptedException {
    if (network.canCut() && random.nextInt(4) > 0) {
      checkLog.note("kill: " + victim + ", whose last answers to " + clientHosts + " are lost");
      NamespaceNetwork.Cut answers = network.cut(List.of(victim.host()), clientHosts, false);
      checkLog.sleep(settings.lease());
      victim.kill();
      // A dead process's sockets would go on sending what they hold.
      return () -> {
        answers.heal();
        start(List.of(victim));
      };
    }
    checkLog.note("kill: " + victim);
    victim.kill();
    return () -> start(List.of(victim));
  }

  private FaultEnd pause(NodeProcess victim) throws IOException, InterruptedException {
    checkLog.note("pause: " + victim);
    victim.pause();
    return () -> {
      checkLog.note("resuming " + victim);
      victim.resume();
    };
  }

  private FaultEnd stop(NodeProcess victim) throws CheckFailure, IOException, InterruptedException {
    checkLog.note("stop: " + victim);
    victim.terminate();
    victim.awaitCleanExit();
    return () -> start(List.of(victim));
  }

  private FaultEnd restart() throws CheckFailure, IOException, InterruptedException {
    List<NodeProcess> all = cluster.members();
    if (random.nextInt(3) > 0) {
      checkLog.note("restart: killing " + all);
      all.forEach(NodeProcess::kill);
    } else {
      checkLog.note("restart: stopping " + all);
      all.forEach(NodeProcess::terminate);
      for (NodeProcess node : all) {
        node.awaitCleanExit();
      }
    }
    return () -> start(all);
  }

  /** A healthy cluster has to serve again without the victim, who comes back only then. */
  private FaultEnd cutPower(NodeProcess victim, boolean healthy)
      throws IOException, InterruptedException {
    List<NodeProcess> all = cluster.members();
    checkLog.note("power: " + all + " lose what they have not synced");
    cluster.cutPower();
    if (!healthy) {
      return () -> start(all);
    }
    return () -> {
      start(othersThan(victim));
      load.awaitService("the cluster without " + victim);
      checkLog.note("every key is read and written without " + victim);
      start(List.of(victim));
    };
  }

  private FaultEnd wipe(NodeProcess victim) throws CheckFailure, IOException, InterruptedException {
    checkLog.note("wipe: " + victim);
    victim.kill();
    victim.wipe();
    checkLog.sleep(settings.leases(random.nextDouble(3)));
    start(List.of(victim));
    connectUntilReady(victim);
    checkLog.note(victim + " is ready");
    return FaultEnd.NONE;
  }

  /**
   * Starts one new client after another, the last once the wiped node is ready, and waits for all
   * to end. They have no map yet and list that node first, so they are the likeliest to take its
   * empty store for the cluster.
   */
  private void connectUntilReady(NodeProcess node)
      throws CheckFailure, IOException, InterruptedException {
    List<CompletableFuture<Void>> clients = new ArrayList<>();
    checkLog.await(
        () -> {
          Thread.sleep(settings.leases(NEW_CLIENT_PERIOD_LEASES).toMillis());
          boolean ready = node.isReady();
          clients.add(startClient("new" + ++newClients, node));
          return ready;
        },
        () -> node + " is not ready.");
    checkLog.await(
        () -> clients.stream().allMatch(CompletableFuture::isDone),
        () -> "a new client has outlasted its time-outs.");
  }

  /** Each client has a thread, so that one that waits for a failover does not hold up the next. */
  private CompletableFuture<Void> startClient(String name, NodeProcess first) {
    BatonClient.Builder builder =
        cluster.client(first).timeout(settings.leases(NEW_CLIENT_TIMEOUT_LEASES));
    return CompletableFuture.runAsync(
        () -> runClient(name, builder),
        task -> Threads.daemon("baton-check-" + name, task).start());
  }

  private void runClient(String name, BatonClient.Builder builder) {
    try (RecordingClient recorder = new RecordingClient(name, builder.connect(), checkLog)) {
      load.callOnce(recorder).join();
    } catch (UnavailableException e) {
      // A client that cannot connect during a fault has been told nothing wrong.
    } catch (RuntimeException e) {
      checkLog.fail("No fault explains that the new client " + name + " threw " + e);
    }
  }

  private FaultEnd join(NodeProcess spare) throws CheckFailure, IOException, InterruptedException {
    checkLog.note("join: " + spare);
    cluster.add(spare);
    return FaultEnd.NONE;
  }

  private FaultEnd remove(NodeProcess victim)
      throws CheckFailure, IOException, InterruptedException {
    checkLog.note("remove: " + victim);
    return cluster.remove(victim);
  }

  /** Each side of the partition has clients, so that both are asked to serve. */
  private FaultEnd partition(NodeProcess victim, boolean bothWays)
      throws IOException, InterruptedException {
    List<NetworkHost> minority = new ArrayList<>(List.of(victim.host()));
    if (cluster.members().size() == CheckCluster.MAX_MEMBERS && random.nextBoolean()) {
      minority.add(otherThan(victim).host());
    }
    minority.add(clientHosts.get(random.nextInt(clientHosts.size())));
    List<NetworkHost> majority = new ArrayList<>();
    cluster.members().forEach(member -> majority.add(member.host()));
    majority.addAll(clientHosts);
    majority.removeAll(minority);
    Fault fault = bothWays ? Fault.PARTITION : Fault.ONE_WAY;
    return bothWays || random.nextBoolean()
        ? cut(fault, minority, majority, bothWays)
        : cut(fault, majority, minority, false);
  }

  private FaultEnd cutPair(NodeProcess victim) throws IOException, InterruptedException {
    List<NetworkHost> other = List.of(otherThan(victim).host());
    return cut(Fault.PAIR, List.of(victim.host()), other, random.nextBoolean());
  }

  private FaultEnd cut(Fault fault, List<NetworkHost> from, List<NetworkHost> to, boolean bothWays)
      throws IOException, InterruptedException {
    String what = bothWays ? "between " + from + " and " + to : "from " + from + " to " + to;
    checkLog.note(fault + ": " + what);
    NamespaceNetwork.Cut cut = network.cut(from, to, bothWays);
    return () -> {
      checkLog.note("mending the cut " + what);
      cut.heal();
    };
  }

  private void start(List<NodeProcess> nodes) throws IOException, InterruptedException {
    checkLog.note("starting " + nodes);
    for (NodeProcess node : nodes) {
      node.start();
    }
  }

  private NodeProcess otherThan(NodeProcess node) {
    List<NodeProcess> others = othersThan(node);
    return others.get(random.nextInt(others.size()));
  }

  private List<NodeProcess> othersThan(NodeProcess node) {
    return cluster.members().stream().filter(other -> !other.equals(node)).toList();
  }
}
