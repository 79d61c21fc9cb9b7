package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.raft.Register;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * A node's side of the control plane: it finds the leader, asks for leases, and has the workers
 * apply each map. A lease runs from before it was asked for. It takes effect only after the workers
 * have applied the map that came with it, so a node that was marked down meanwhile has given up its
 * shards before it serves again.
 *
 * <p>While the leader is silent, the node has the voters {@link Register#pin} its map instead. So
 * the loss of a leader interrupts no other node.
 */
final class HeartbeatAgent {
  private static final int BEATS_PER_LEASE = 10;

  /** So many heartbeats without a lease from the leader, and the node turns to the voters. */
  private static final int BEATS_UNTIL_PINNING = 3;

  /** What the maps so far have said of this node. */
  private enum Admission {
    /** No map has ever listed the node. */
    NEW,
    /** The node is a member, but the map still has an earlier start of it. */
    WAITING,
    /** A map has listed this start of the node. */
    ADMITTED,
    /** The cluster has no more use for this start. This state is final. */
    DISMISSED
  }

  private record Lease(long mapVersion, long endNs) {}

  private final ControlContext context;
  private final AgentListener listener;
  private final Map<Integer, List<ShardReport>> reports = new TreeMap<>();
  private final Deferred beatSoon = new Deferred(this::beatIfFree);
  private final CompletableFuture<Boolean> leased = new CompletableFuture<>();
  private final CompletableFuture<Boolean> left = new CompletableFuture<>();
  private Member self;
  private ClusterMap map;
  private Admission admission;

  /** The node is stopping, and has told its workers to give up the shards that they still have. */
  private boolean resigning;

  private long appliedVersion;

  /** Granted, and waiting for the workers to apply the maps that came with them. Oldest first. */
  private final ArrayDeque<Lease> granted = new ArrayDeque<>();

  private long leaseEndNs = Long.MIN_VALUE;
  private int beatsWithoutGrant;

  /** A leader that a majority confirmed has answered this start of the node. */
  private boolean led;

  /** Until then its heartbeats only fetch maps: they say that it is down. */
  private boolean mayEnter;

  private long leader = Member.NONE;
  private long lastElected = Register.NONE;
  private int guesses;
  private int unanswered;
  private boolean wantsBeat;
  private long beatAtNs = Long.MIN_VALUE;

  /**
   * {@code map} is the last that the node knew, and {@code newcomer} says that none has listed it.
   */
  HeartbeatAgent(
      ControlContext context,
      Member self,
      ClusterMap map,
      boolean newcomer,
      AgentListener listener) {
    this.context = context;
    this.self = self;
    this.map = map;
    admission = newcomer ? Admission.NEW : Admission.WAITING;
    this.listener = listener;
    actOnMap();
  }

  ClusterMap map() {
    return map;
  }

  long leader() {
    long elected = context.register().leader();
    return elected != Register.NONE ? elected : leader;
  }

  /** Completes when the node first has a lease. */
  CompletableFuture<Boolean> leased() {
    return leased;
  }

  boolean hasLease() {
    return context.loop().nowNs() < leaseEndNs;
  }

  boolean hasMetLeader() {
    return led;
  }

  /** Lets the heartbeats ask for admission and for leases. */
  void enter() {
    if (!mayEnter) {
      mayEnter = true;
      beatSoon();
    }
  }

  void setReports(int worker, List<ShardReport> latest) {
    List<ShardReport> before = reports.put(worker, latest);
    if (!latest.isEmpty() && !latest.equals(before)) {
      beatSoon();
    }
  }

  /** Completes when the node has handed over what it can, and the map has it as down. */
  CompletableFuture<Boolean> leave() {
    if (admission != Admission.ADMITTED || map.members().size() == 1) {
      left.complete(true);
    } else if (self.state() == Member.State.UP) {
      self = self.with(Member.State.STOPPING);
      beatSoon();
    }
    return left;
  }

  void beatSoon() {
    wantsBeat = true;
    context.loop().defer(beatSoon);
  }

  /**
   * Heartbeats do not wait for each other, since the last may have gone to a node that is paused.
   */
  void tick() {
    long elected = context.register().leader();
    if (elected != lastElected && elected != Register.NONE) {
      leader = elected;
      unanswered = 0;
      beatAtNs = Long.MIN_VALUE;
    }
    lastElected = elected;
    // With no majority there is nobody to hand over to, and no lease to give up.
    if (self.state() != Member.State.UP
        && context.loop().nowNs() > leaseEndNs + self.leaseNs() / 2) {
      left.complete(false);
    }
    if (context.loop().nowNs() >= beatAtNs || (leader == Member.NONE && unanswered == 0)) {
      if (unanswered > 0) {
        leader = Member.NONE;
      }
      beat();
    }
  }

  /** Any map that was ever committed is safe to take. */
  void offer(ClusterMap newer) {
    if (newer.id() != map.id() || newer.version() <= map.version() || isDismissed()) {
      return;
    } else if (ShardRoles.wasRecoveredFromBefore(newer, map)) {
      dismiss(AgentListener.Dismissal.RECOVERED_FROM_OLDER_MAP);
    } else {
      // A recovered cluster may have started from a map that is older than this start of the node.
      if (admission == Admission.ADMITTED && newer.generation() != map.generation()) {
        admission = Admission.WAITING;
      }
      map = newer;
      listener.onMap(newer);
      actOnMap();
    }
  }

  private void actOnMap() {
    Member listed = map.member(self.id());

    boolean named = listed != null && listed.incarnation() == self.incarnation();
    if (listed == null ? admission != Admission.NEW : admission == Admission.ADMITTED && !named) {
      dismiss(listed == null ? AgentListener.Dismissal.REMOVED : AgentListener.Dismissal.REPLACED);
      return;
    }
    if (listed != null) {
      admission = named ? Admission.ADMITTED : Admission.WAITING;
    }
    long version = map.version();
    if (named && !resigning) {

      listener.applyMap(map, () -> onApplied(version));
    } else if (!resigning) {
      listener.resign(() -> {});
      beatSoon();
    }
    if (listed != null && self.state() != Member.State.UP) {
      continueLeaving(listed);
    }
  }

  private boolean isDismissed() {
    return admission == Admission.DISMISSED;
  }

  void dismiss(AgentListener.Dismissal why) {
    admission = Admission.DISMISSED;
    listener.setLeaseEnd(0);
    listener.onDismissed(why);
    left.complete(true);
  }

  private void continueLeaving(Member listed) {
    if (!listed.isAlive()) {
      left.complete(true);
    } else if (!resigning
        && listed.state() == Member.State.STOPPING
        && map.shards().stream()
            .noneMatch(shard -> shard.primary() == self.id() && shard.successor() != Member.NONE)) {
      resigning = true;
      listener.resign(
          () -> {
            self = self.with(Member.State.DOWN);
            beatSoon();
          });
    }
  }

  private void onApplied(long version) {

    appliedVersion = Math.max(appliedVersion, version);
    applyLease();
  }

  private void applyLease() {
    while (!granted.isEmpty()
        && granted.getFirst().mapVersion <= appliedVersion
        && !isDismissed()) {
      listener.setLeaseEnd(granted.removeFirst().endNs);
      leased.complete(true);
    }
  }

  private void beatIfFree() {
    if (wantsBeat && unanswered == 0) {
      beat();
    }
  }

  private void beat() {
    long sentNs = context.loop().nowNs();
    if (isDismissed()) {
      return;
    }
    beatAtNs = sentNs + self.leaseNs() / BEATS_PER_LEASE;
    wantsBeat = false;
    Member listed = map.member(self.id());
    Heartbeat heartbeat =
        new Heartbeat(
            mayEnter ? self : self.with(Member.State.DOWN),
            listed == null ? 0 : listed.incarnation(),
            admission == Admission.NEW,
            map.version(),
            listener.lastVersion(),
            context.clock().report(),
            reports.values().stream().flatMap(List::stream).toList());
    if (++beatsWithoutGrant > BEATS_UNTIL_PINNING
        && admission == Admission.ADMITTED
        && !resigning
        && listed != null
        && listed.isAlive()) {
      pinMap(sentNs);
    }
    long target = chooseTarget();
    unanswered++;
    AsyncSteps.whenDone(
        context.transport().call(target, heartbeat.encode()),
        bytes -> onAnswer(bytes, sentNs),
        failure -> onSilence(target));
  }

  /**
   * While the map is pinned, this node is not marked down. A later leader is not bound by that, but
   * assumes that every node was given a lease as it became ready, which is after this one began.
   */
  private void pinMap(long sentNs) {
    long version = map.version();
    long ns = ClockDrift.outwaitNs(self.leaseNs());
    context.whenDone(
        context.register().pin(version, VoterPlanner.of(map), ns).thenApply(any -> true),
        pinned -> {
          if (pinned != null) {
            onLease(sentNs);
          }
        });
  }

  private void onLease(long sentNs) {
    if (sentNs + self.leaseNs() <= leaseEndNs || !context.clock().isSet()) {
      return;
    }
    leaseEndNs = sentNs + self.leaseNs();
    if (!granted.isEmpty() && granted.getLast().mapVersion == map.version()) {
      granted.removeLast();
    }
    granted.addLast(new Lease(map.version(), leaseEndNs));
    applyLease();
  }

  /**
   * Returns the leader, if it is known. Otherwise it tries the voters in turn, and before each the
   * node that Ratis takes for the leader. After each round it tries one other member, since the
   * voters may have changed.
   */
  private long chooseTarget() {
    if (leader != Member.NONE) {
      return leader;
    }
    List<Long> round = new ArrayList<>();
    long elected = context.register().leader();
    for (Member member : map.members()) {
      if (member.voter()) {
        round.addAll(
            elected == Register.NONE ? List.of(member.id()) : List.of(elected, member.id()));
      }
    }
    int rounds = guesses / (round.size() + 1);
    round.add(map.members().get(rounds % map.members().size()).id());
    guesses = (guesses + 1) & 0xFFFFFF;
    return round.get(guesses % round.size());
  }

  private void onSilence(long target) {
    unanswered = Math.max(0, unanswered - 1);
    leader = leader == target ? Member.NONE : leader;
  }

  private void onAnswer(byte[] bytes, long sentNs) {
    ControlReply answer;
    try {
      answer = ControlReply.decode(bytes);
    } catch (ProtocolException e) {
      onSilence(leader);
      return;
    }
    unanswered = 0;
    led |= answer.confirmed();
    boolean redirected = !answer.confirmed() && answer.leader() != answer.from();
    leader = answer.confirmed() || redirected ? answer.leader() : Member.NONE;
    if (answer.map() != null) {
      offer(answer.map());
    }
    context.clock().follow(answer.time(), context.loop().nowNs() - sentNs);
    if (answer.granted()) {
      assert answer.confirmed() : "a lease from a leader that no majority confirmed";
      beatsWithoutGrant = 0;
      onLease(sentNs);
    }
    if (answer.confirmed() && wantsBeat) {
      beatSoon();
    }
  }
}
