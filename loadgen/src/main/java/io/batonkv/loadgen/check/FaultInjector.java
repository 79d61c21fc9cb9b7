package io.batonkv.loadgen.check;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import io.batonkv.server.config.Durations;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** Does each kind of fault to a victim, and says how to end it. */
final class FaultInjector {
  private static final double NEW_CLIENT_PERIOD_LEASES = 0.5;
  private static final int NEW_CLIENT_TIMEOUT_LEASES = 3;

  /** From an error that could pass for drift, to a date that is plainly wrong. */
  private static final List<Duration> CLOCK_ERRORS =
      List.of(Duration.ofSeconds(5), Duration.ofMinutes(10), Duration.ofDays(400));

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
      case OLD_DIRECTORY -> rollBack(victim);
      case JOIN -> join(victim);
      case REMOVE -> remove(victim);
      case PARTITION -> partition(victim, true);
      case ONE_WAY -> partition(victim, false);
      case DEAF -> deafen(victim);
      case PAIR -> cutPair(victim);
      case PARTIAL -> cutAround(victim);
      case SLOW_DISK -> slowDisk(victim);
      case HUNG_DISK -> hangDisk(victim);
      case WRONG_CLOCK -> setClockWrong(victim);
      case SEVERAL -> several();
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
    end(Fault.RESTART, all);
    return () -> start(all);
  }

  private void end(Fault fault, List<NodeProcess> nodes)
      throws CheckFailure, IOException, InterruptedException {
    if (random.nextInt(3) > 0) {
      checkLog.note(fault + ": killing " + nodes);
      nodes.forEach(NodeProcess::kill);
    } else {
      checkLog.note(fault + ": stopping " + nodes);
      nodes.forEach(NodeProcess::terminate);
      for (NodeProcess node : nodes) {
        node.awaitCleanExit();
      }
    }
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

  /**
   * Copies a node's directory, lets every key be written, and puts the copy back. If the others are
   * stopped too, the victim starts first, so that they find it waiting to lead.
   */
  private FaultEnd rollBack(NodeProcess victim)
      throws CheckFailure, IOException, InterruptedException {
    checkLog.note("old-directory: copying that of " + victim);
    boolean running = random.nextBoolean();
    FaultEnd interruption = running ? pause(victim) : stop(victim);
    checkLog.await(() -> !running || victim.isPaused(), () -> victim + " has not paused.");
    victim.copyDataAside();
    interruption.run();
    victim.awaitReady();
    cluster.awaitHealthy();
    // A rollback that no peer could have seen is beyond what a cluster promises.
    checkLog.sleep(settings.leases(6));
    load.awaitService("a healthy cluster");

    List<NodeProcess> others = random.nextBoolean() ? othersThan(victim) : List.of();
    end(Fault.OLD_DIRECTORY, others.isEmpty() ? List.of(victim) : cluster.members());
    checkLog.note("old-directory: putting back that of " + victim);
    victim.putOldDataBack();
    start(List.of(victim));
    if (!others.isEmpty()) {
      checkLog.sleep(settings.leases(random.nextDouble(6)));
      start(others);
    }
    cluster.awaitReady();
    return FaultEnd.NONE;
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
    List<NetworkHost> majority = new ArrayList<>(hostsOf(cluster.members()));
    majority.addAll(clientHosts);
    majority.removeAll(minority);
    Fault fault = bothWays ? Fault.PARTITION : Fault.ONE_WAY;
    return bothWays || random.nextBoolean()
        ? cut(fault, minority, majority, bothWays)
        : cut(fault, majority, minority, false);
  }

  /** The victim's own packets still arrive, so it looks alive to whoever only listens. */
  private FaultEnd deafen(NodeProcess victim) throws IOException, InterruptedException {
    List<NetworkHost> senders = new ArrayList<>(hostsOf(othersThan(victim)));
    senders.addAll(clientHosts);
    return cut(Fault.DEAF, senders, List.of(victim.host()), false);
  }

  /** Two sides lose each other, while one other node and every client still reach both. */
  private FaultEnd cutAround(NodeProcess victim) throws IOException, InterruptedException {
    List<NodeProcess> others = shuffled(othersThan(victim));
    int half = others.size() / 2;
    List<NetworkHost> side = new ArrayList<>(hostsOf(others.subList(1, half)));
    side.add(victim.host());
    return cut(Fault.PARTIAL, side, hostsOf(others.subList(half, others.size())), true);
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

  private FaultEnd slowDisk(NodeProcess victim) {
    Duration delay = Duration.ofMillis(settings.leases(random.nextDouble(0.05, 1)).toMillis());
    checkLog.note("slow-disk: each sync of " + victim + " takes " + Durations.spell(delay));
    return delayDisk(victim, delay, Duration.ZERO);
  }

  private FaultEnd hangDisk(NodeProcess victim) {
    boolean writesToo = random.nextBoolean();
    checkLog.note("hung-disk: the " + (writesToo ? "writes and syncs of " : "syncs of ") + victim);
    return delayDisk(
        victim, FaultLibrary.FOR_EVER, writesToo ? FaultLibrary.FOR_EVER : Duration.ZERO);
  }

  private FaultEnd delayDisk(NodeProcess victim, Duration sync, Duration write) {
    FaultLibrary.Controls controls = victim.controls();
    long before = controls.callsDelayed();
    controls.setDiskDelays(sync, write);
    return () -> {
      long delayed = controls.callsDelayed() - before;
      checkLog.note("mending the disk of " + victim + "; calls delayed: " + delayed);
      controls.setDiskDelays(Duration.ZERO, Duration.ZERO);
    };
  }

  private FaultEnd setClockWrong(NodeProcess victim) {
    Duration error = CLOCK_ERRORS.get(random.nextInt(CLOCK_ERRORS.size()));
    boolean ahead = random.nextBoolean();
    checkLog.note(
        "wrong-clock: "
            + victim
            + " is "
            + Durations.spell(error)
            + (ahead ? " ahead" : " behind"));
    victim.controls().setClockOffset(ahead ? error : error.negated());
    return () -> {
      checkLog.note("putting the clock of " + victim + " right");
      victim.controls().setClockOffset(Duration.ZERO);
    };
  }

  /**
   * A fault of a clock, of a disk, of the network and of processes, each with a victim of its own
   * choosing. None loses a copy, so every answer must still be right. They end in any order.
   */
  private FaultEnd several() throws CheckFailure, IOException, InterruptedException {
    checkLog.note("several:");
    List<FaultEnd> ends = new ArrayList<>();
    for (Fault.Part part : Fault.Part.values()) {
      List<Fault> choices =
          settings.possible().stream()
              .filter(fault -> fault.part == part && (fault.isTransient() || fault == Fault.POWER))
              .toList();
      if (!choices.isEmpty()) {
        ends.add(inject(shuffled(choices).get(0), shuffled(cluster.members()).get(0), false));
        checkLog.sleep(settings.leases(random.nextDouble(4)));
      }
    }
    return () -> {
      for (FaultEnd end : shuffled(ends)) {
        checkLog.sleep(settings.leases(random.nextDouble(4)));
        end.run();
      }
    };
  }

  private <T> List<T> shuffled(List<T> list) {
    List<T> copy = new ArrayList<>(list);
    Collections.shuffle(copy, new Random(random.nextLong()));
    return copy;
  }

  private static List<NetworkHost> hostsOf(List<NodeProcess> nodes) {
    return nodes.stream().map(NodeProcess::host).toList();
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
