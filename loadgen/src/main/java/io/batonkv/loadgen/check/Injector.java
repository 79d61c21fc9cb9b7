package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.host.Host;
import io.batonkv.loadgen.check.host.Network;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Does each kind of fault to a victim, and says how to end it. */
final class Injector {
  private final CheckSettings settings;
  private final Cluster cluster;
  private final Network network;
  private final List<Host> clientHosts;
  private final Load load;
  private final Visitors visitors;
  private final Timeline timeline;
  private final SplittableRandom random;

  Injector(
      CheckSettings settings,
      Cluster cluster,
      Network network,
      List<Host> clientHosts,
      Load load,
      Timeline timeline,
      SplittableRandom random) {
    this.settings = settings;
    this.cluster = cluster;
    this.network = network;
    this.clientHosts = clientHosts;
    this.load = load;
    visitors = new Visitors(settings, cluster, load, timeline);
    this.timeline = timeline;
    this.random = random;
  }

  /** {@code healthy} says that the cluster has recovered from every earlier fault. */
  Repair inject(Fault fault, NodeProcess victim, boolean healthy)
      throws Finding, IOException, InterruptedException {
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
  private Repair kill(NodeProcess victim) throws Finding, IOException, InterruptedException {
    if (network.canCut() && random.nextInt(4) > 0) {
      timeline.note("kill: " + victim + ", whose last answers to " + clientHosts + " are lost");
      Network.Cut answers = network.cut(List.of(victim.host()), clientHosts, false);
      timeline.sleep(settings.lease());
      victim.kill();
      // A dead process's sockets would go on sending what they hold.
      return () -> {
        answers.mend();
        start(List.of(victim));
      };
    }
    timeline.note("kill: " + victim);
    victim.kill();
    return () -> start(List.of(victim));
  }

  private Repair pause(NodeProcess victim) throws IOException, InterruptedException {
    timeline.note("pause: " + victim);
    victim.pause();
    return () -> {
      timeline.note("resuming " + victim);
      victim.resume();
    };
  }

  private Repair stop(NodeProcess victim) throws Finding, IOException, InterruptedException {
    timeline.note("stop: " + victim);
    victim.terminate();
    victim.awaitCleanExit();
    return () -> start(List.of(victim));
  }

  private Repair restart() throws Finding, IOException, InterruptedException {
    List<NodeProcess> all = cluster.members();
    if (random.nextInt(3) > 0) {
      timeline.note("restart: killing " + all);
      all.forEach(NodeProcess::kill);
    } else {
      timeline.note("restart: stopping " + all);
      all.forEach(NodeProcess::terminate);
      for (NodeProcess node : all) {
        node.awaitCleanExit();
      }
    }
    return () -> start(all);
  }

  /** A healthy cluster has to serve again without the victim, who comes back only then. */
  private Repair cutPower(NodeProcess victim, boolean healthy)
      throws IOException, InterruptedException {
    List<NodeProcess> all = cluster.members();
    timeline.note("power: " + all + " lose what they have not synced");
    cluster.cutPower();
    if (!healthy) {
      return () -> start(all);
    }
    return () -> {
      start(othersThan(victim));
      load.awaitService("the cluster without " + victim);
      timeline.note("every key is read and written without " + victim);
      start(List.of(victim));
    };
  }

  private Repair wipe(NodeProcess victim) throws Finding, IOException, InterruptedException {
    timeline.note("wipe: " + victim);
    victim.kill();
    victim.wipe();
    timeline.sleep(settings.leases(random.nextDouble(3)));
    start(List.of(victim));
    visitors.sendUntilReady(victim);
    timeline.note(victim + " is ready");
    return Repair.NONE;
  }

  private Repair join(NodeProcess spare) throws Finding, IOException, InterruptedException {
    timeline.note("join: " + spare);
    cluster.add(spare);
    return Repair.NONE;
  }

  private Repair remove(NodeProcess victim) throws Finding, IOException, InterruptedException {
    timeline.note("remove: " + victim);
    return cluster.remove(victim);
  }

  /** Each side has clients. */
  private Repair partition(NodeProcess victim, boolean bothWays)
      throws IOException, InterruptedException {
    List<Host> minority = new ArrayList<>(List.of(victim.host()));
    if (cluster.members().size() == Cluster.MOST && random.nextBoolean()) {
      minority.add(otherThan(victim).host());
    }
    minority.add(clientHosts.get(random.nextInt(clientHosts.size())));
    List<Host> majority = new ArrayList<>();
    cluster.members().forEach(member -> majority.add(member.host()));
    majority.addAll(clientHosts);
    majority.removeAll(minority);
    Fault fault = bothWays ? Fault.PARTITION : Fault.ONE_WAY;
    return bothWays || random.nextBoolean()
        ? cut(fault, minority, majority, bothWays)
        : cut(fault, majority, minority, false);
  }

  private Repair cutPair(NodeProcess victim) throws IOException, InterruptedException {
    List<Host> other = List.of(otherThan(victim).host());
    return cut(Fault.PAIR, List.of(victim.host()), other, random.nextBoolean());
  }

  private Repair cut(Fault fault, List<Host> from, List<Host> to, boolean bothWays)
      throws IOException, InterruptedException {
    String what = bothWays ? "between " + from + " and " + to : "from " + from + " to " + to;
    timeline.note(fault + ": " + what);
    Network.Cut cut = network.cut(from, to, bothWays);
    return () -> {
      timeline.note("mending the cut " + what);
      cut.mend();
    };
  }

  private void start(List<NodeProcess> nodes) throws IOException, InterruptedException {
    timeline.note("starting " + nodes);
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
