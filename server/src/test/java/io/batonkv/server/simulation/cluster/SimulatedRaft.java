package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.raft.Register;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * What Ratis promises, and no more. Only the latest term's leader commits or confirms, and only
 * while a majority can talk to it; one that has been replaced may go on believing that it leads.
 */
final class SimulatedRaft {
  private static final long TICK_NS = LEASE_NS / 10;
  private static final int ELECTION_TICKS = 15;

  /** Appended by the leader, and not committed. */
  private record Entry(long expected, Register.Value next, Consumer<Register.Value> done) {}

  private final World world;
  private final SplittableRandom random;
  private final Queue<Entry> uncommitted = new ArrayDeque<>();
  private Set<Long> voters;
  private Register.Value value;
  private ClusterMap map;
  private SimulatedRegister leader;
  private long term;
  private int leaderlessTicks;

  /** Until then nothing that the present leader appends is committed. */
  private long pinnedUntilNs;

  SimulatedRaft(World world, ClusterMap first) {
    this.world = world;
    random = world.random;
    map = first;
    value = new Register.Value(first.version(), MapFormat.encode(first));
    voters =
        first.members().stream()
            .filter(Member::voter)
            .map(Member::id)
            .collect(Collectors.toCollection(TreeSet::new));
    leaderlessTicks = ELECTION_TICKS;
    world.events.after(TICK_NS, this::tick);
  }

  /** The latest that is committed. */
  ClusterMap map() {
    return map;
  }

  Set<Long> voters() {
    return voters;
  }

  /** Null before the first election. It may have died since. */
  SimulatedRegister leader() {
    return leader;
  }

  Register.Value value() {
    return value;
  }

  boolean isInCharge(SimulatedRegister register, long claimed) {
    return register.equals(leader)
        && claimed == term
        && register.leadingTerm() == term
        && hasMajority(register, voters);
  }

  void append(
      SimulatedRegister register,
      long claimed,
      long expected,
      Register.Value next,
      Consumer<Register.Value> done) {
    if (register.equals(leader) && claimed == term) {
      uncommitted.add(new Entry(expected, next, done));
      world.events.after(world.network.controlLatencyNs(), this::commit);
    }
  }

  /** Returns whether a majority that the leader does not reach have promised. */
  boolean pin(SimulatedRegister register, long version, Set<Long> asked, long ns) {
    long promises =
        voters.stream()
            .filter(node -> hears(register, node))
            .filter(node -> leader == null || !isLeading(leader) || !hears(leader, node))
            .count();
    boolean pinned =
        register.isRunning()
            && version == value.version()
            && asked.equals(voters)
            && promises > voters.size() / 2;
    if (pinned) {
      // The voters' clocks may be fast.
      pinnedUntilNs = Math.max(pinnedUntilNs, world.events.nowNs() + (long) (ns / 1.04));
      world.coverage.add(Coverage.Event.PINNED_LEASE);
    }
    return pinned;
  }

  /** Adds or removes one voter on the way to those wanted. Returns whether it could. */
  boolean stepToward(SimulatedRegister register, Set<Long> wanted) {
    Set<Long> next = new TreeSet<>(voters);
    Long added =
        new TreeSet<>(wanted)
            .stream().filter(node -> !next.contains(node)).findFirst().orElse(null);
    if (added != null) {
      next.add(added);
    } else {
      // The absent go first and the leader last, so that no step needs more than the end does.
      voters.stream()
          .filter(node -> !wanted.contains(node))
          .min(
              Comparator.comparing((Long node) -> hears(register, node))
                  .thenComparing(node -> node == register.node))
          .ifPresent(next::remove);
    }
    if (!isInCharge(register, term)
        || !hasMajority(register, next)
        || (added != null && !hears(register, added))) {
      return false;
    }
    voters = next;
    assertTrue(
        added == null || map.member(added) != null, "a node that was removed became a voter");
    world.events.trace(() -> "the voters are " + next);
    if (!voters.contains(register.node)) {
      register.follow(Register.NONE);
    }
    return true;
  }

  /** Returns whether the node won. */
  boolean elect(long node) {
    SimulatedRegister candidate = seatOf(node);
    if (candidate == null
        || candidate.machine.isDiskHung()
        || !voters.contains(node)
        || !hasMajority(candidate, voters)) {
      return false;
    }
    // The new leader may have some of the last one's entries, and commits them before it is ready.
    while (!uncommitted.isEmpty() && !isPinned() && random.nextBoolean()) {
      apply(uncommitted.remove());
    }
    uncommitted.clear();
    pinnedUntilNs = 0;
    leader = candidate;
    leaderlessTicks = 0;
    candidate.lead(++term);
    world.events.trace(() -> "node " + node + " leads term " + term);
    return true;
  }

  void electAny() {
    elect(List.copyOf(voters).get(random.nextInt(voters.size())));
  }

  private void tick() {
    world.events.after(TICK_NS, this::tick);
    if (leader != null && isInCharge(leader, term)) {
      leaderlessTicks = 0;
      commit();
    } else if (++leaderlessTicks > ELECTION_TICKS) {
      electAny();
    }
    boolean led = leader != null && isInCharge(leader, term);
    for (Machine machine : world.machines) {
      SimulatedRegister register = machine.member() == null ? null : machine.member().register;
      if (register == null || !register.isRunning() || (led && register.equals(leader))) {
        continue;
      }
      if (led && voters.contains(register.node) && hears(leader, register.node)) {
        register.follow(leader.node);
      } else if (++register.ticksUnled > ELECTION_TICKS && random.nextInt(6) == 0) {
        register.follow(Register.NONE);
      }
    }
  }

  private void commit() {
    while (!uncommitted.isEmpty()
        && !isPinned()
        && isInCharge(leader, term)
        && !leader.machine.isDiskHung()) {
      Entry entry = uncommitted.remove();
      apply(entry);
      entry.done.accept(value);
    }
  }

  private boolean isPinned() {
    return world.events.nowNs() < pinnedUntilNs;
  }

  private boolean isLeading(SimulatedRegister register) {
    return register.isRunning() && register.leadingTerm() == term;
  }

  private void apply(Entry entry) {
    if (value.version() != entry.expected) {
      return;
    }
    value = entry.next;
    ClusterMap before = map;
    try {
      map = MapFormat.decode(ByteBuffer.wrap(value.bytes()));
    } catch (ProtocolException e) {
      throw new AssertionError(e);
    }
    world.invariants.onCommitted(before, map);
    world.onMap.accept(map);
  }

  private boolean hasMajority(SimulatedRegister register, Set<Long> among) {
    int count = 0;
    for (long node : among) {
      count += hears(register, node) ? 1 : 0;
    }
    return register.isRunning() && count > among.size() / 2;
  }

  private boolean hears(SimulatedRegister register, long node) {
    SimulatedRegister other = seatOf(node);
    return other != null
        && other.isRunning()
        && world.network.carriesCall(register.machine.place, other.machine.place);
  }

  private SimulatedRegister seatOf(long node) {
    SimulatedMember member = world.machineOf(node).member();
    return member != null && member.self.id() == node ? member.register : null;
  }
}
