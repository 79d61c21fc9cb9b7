package io.batonkv.server.simulation.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.ControlReply;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.NodeIdentity;
import java.net.ProtocolException;
import java.util.Set;
import java.util.function.Consumer;

/** Adds, removes and replaces nodes, short of anything that would leave Ratis with no majority. */
final class Operator {
  private final World world;

  Operator(World world) {
    this.world = world;
  }

  void addNode() {
    world.machines.stream()
        .filter(machine -> !machine.isInUse())
        .findFirst()
        .ifPresent(Machine::join);
  }

  void removeNode() {
    if (world.raft != null && !isAnyRolledBack()) {
      remove(world.pick(world.raft.map().members()).id(), false);
    }
  }

  /** The leader refuses a number below a fixed {@code --min-in-sync}. */
  void changeReplicas() {
    int replicas = world.random.nextInt(1, World.MACHINES + 1);
    ask(
        ControlTopic.finish(ControlTopic.REPLICAS.begin(Integer.BYTES).putInt(replicas)),
        answer -> world.events.trace(() -> replicas + " replicas: " + answer.granted()));
  }

  void replaceDisk(Machine machine) {
    if (canSpare(machine)) {
      machine.wipe();
      machine.join();
    }
  }

  /**
   * Returns whether it did. A rollback that its peers could not have seen is beyond what a cluster
   * promises, so every other member must have a later stamp of the node on its disk.
   */
  boolean putBack(Machine machine, Machine.Directory copy) {
    if (copy.identity() == null || !exists(copy.identity().node()) || !canSpare(machine)) {
      return false;
    }
    long node = copy.identity().node();
    long stamp = copy.stamps().getOrDefault(node, 0L);
    boolean seen =
        world.raft.map().members().stream()
            .allMatch(
                member ->
                    exists(member.id())
                        && !member.draining()
                        && world.machineOf(member.id()).stamps.getOrDefault(node, 0L) > stamp);
    if (seen) {
      machine.putBack(copy);
    }
    return seen;
  }

  /** Whether the voters keep a majority if the machine's node is lost. */
  private boolean canSpare(Machine machine) {
    if (world.raft == null || machine.identity == null || isAnyRolledBack()) {
      return false;
    }
    long node = machine.identity.node();
    Set<Long> voters = world.raft.voters();
    long left = voters.stream().filter(voter -> voter != node && exists(voter)).count();
    boolean othersStay =
        world.raft.map().members().stream()
            .anyMatch(
                member ->
                    member.id() != node
                        && exists(member.id())
                        && !member.draining()
                        && member.voter());
    return left > voters.size() / 2 && othersStay;
  }

  private boolean isAnyRolledBack() {
    return world.machines.stream().anyMatch(Machine::isRolledBack);
  }

  /** What is left to a person once the faults have ended. */
  void tidy() {
    if (world.raft == null
        || world.machines.stream().filter(Machine::isInUse).count() < world.minInSync) {
      if (world.raft != null || !world.machines.get(1).isInUse()) {
        addNode();
      }
      return;
    }
    ClusterMap map = world.raft.map();
    for (Member member : map.members()) {
      if (!exists(member.id()) && !member.isAlive() && isAwaited(map, member.id())) {
        remove(member.id(), true);
      }
    }
    for (Machine machine : world.machines) {
      // A node that was away while it was removed may know of nobody who could tell it so.
      if (machine.identity != null
          && !machine.identity.isNewcomer()
          && map.member(machine.identity.node()) == null) {
        machine.wipe();
      }
    }
    if (map.members().stream().noneMatch(member -> !member.draining() && exists(member.id()))) {
      addNode();
    }
  }

  /** Asks the leader, and passes on why the cluster is not healthy, or an empty string. */
  void askStatus(Consumer<String> problem) {
    ask(
        ControlTopic.STATUS.request(),
        answer -> problem.accept(answer.confirmed() ? answer.problem() : "no leader"));
  }

  private static boolean isAwaited(ClusterMap map, long node) {
    return map.shards().stream()
        .anyMatch(shard -> shard.primary() == Member.NONE && shard.voting().has(node));
  }

  private boolean exists(long node) {
    NodeIdentity identity = world.machineOf(node).identity;
    return identity != null && identity.node() == node;
  }

  private void remove(long node, boolean force) {
    ask(
        ControlTopic.finish(ControlTopic.REMOVE.begin(9).putLong(node).put((byte) (force ? 1 : 0))),
        answer ->
            world.events.trace(
                () -> "removing " + node + ": " + answer.granted() + " " + answer.problem()));
  }

  private void ask(byte[] request, Consumer<ControlReply> then) {
    SimulatedRegister leader = world.raft == null ? null : world.raft.leader();
    if (leader != null && leader.isRunning()) {
      leader
          .machine
          .member()
          .handle(
              request,
              bytes -> {
                try {
                  then.accept(ControlReply.decode(bytes));
                } catch (ProtocolException e) {
                  throw new AssertionError(e);
                }
              });
    }
  }
}
