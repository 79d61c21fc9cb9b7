package io.batonkv.server.cluster;

import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.raft.Register;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.link.Timer;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One node's part in the control plane: its agent, its watch on its peers, and a controller
 * whenever Ratis has it lead.
 */
public final class ControlPlane {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  static final int TICKS_PER_LEASE = 20;

  private static final int TICKS_PER_ROUND = TICKS_PER_LEASE / PeerWatch.ROUNDS_PER_LEASE;

  /** Voters see each change in the network at different times, which is no reason to hand over. */
  private static final int ROUNDS_UNTIL_GIVING_WAY = 4;

  private final ControlContext context;
  private final HeartbeatAgent agent;
  private final Stamps stamps;
  private final PeerWatch peers;
  private final long tickNs;
  private final Timer tick = new Timer(this::tick);
  private @Nullable Controller controller;
  private long ticks;
  private int roundsOutdone;
  private boolean leaving;
  private boolean handingOver;
  private volatile boolean withdrawn;

  /**
   * Starts sending heartbeats at once.
   *
   * @param self this start of the node
   * @param map the last map that the node knew
   * @param newcomer no map has ever listed the node
   */
  public ControlPlane(
      ControlContext context,
      Member self,
      ClusterMap map,
      boolean newcomer,
      Stamps stamps,
      Vitals vitals,
      AgentListener listener) {
    this.context = context;
    agent = new HeartbeatAgent(context, self, map, newcomer, listener);
    this.stamps = stamps;
    peers =
        new PeerWatch(
            context,
            self,
            stamps,
            vitals,
            agent::map,
            () -> agent.dismiss(AgentListener.Dismissal.OLDER_COPY));
    vitals.watch(
        "a small write to the data directory has not ended", () -> stamps.save(agent.map()));
    followCondition();
    tickNs = self.leaseNs() / TICKS_PER_LEASE;
    context.loop().schedule(tick, context.loop().nowNs());
  }

  /** Completes when the node first has a lease. */
  public CompletableFuture<Boolean> leased() {
    return agent.leased();
  }

  /**
   * Whether every message to and from this node's Ratis is to be dropped, because its directory may
   * be an older copy. Any thread may ask.
   */
  public boolean isWithdrawn() {
    return withdrawn;
  }

  /** Replaces all that a worker asks for. */
  public void setReports(int worker, List<ShardReport> reports) {
    agent.setReports(worker, reports);
  }

  /** Takes a map that another member gave, if it is newer. */
  public void offer(ClusterMap map) {
    agent.offer(map);
  }

  /** Begins a planned stop. Completes with false if there is no majority to hand over to. */
  public CompletableFuture<Boolean> leave() {
    leaving = true;
    return agent.leave();
  }

  public void stop() {
    context.loop().cancel(tick);
    stamps.save(agent.map());
    if (controller != null) {
      controller.end();
    }
  }

  /**
   * Answers a request of any topic but RAFT, PROBE, CLOCK and VIEW, whose body is at the buffer's
   * position.
   */
  public CompletableFuture<byte[]> handle(ControlTopic topic, ByteBuffer body)
      throws ProtocolException {
    try {
      return switch (topic) {
        case HEARTBEAT -> {
          Heartbeat heartbeat = Heartbeat.decode(body);
          yield asLeader(leader -> leader.heartbeat(heartbeat), heartbeat.mapVersion());
        }
        case REPORT -> CompletableFuture.completedFuture(peers.answer(PeerReport.decode(body)));
        case NUDGE -> {
          agent.beatSoon();
          yield CompletableFuture.completedFuture(new byte[0]);
        }
        case STATUS, USERS -> asLeader(Controller::status, 0);
        case CHANGE_USER -> {
          UserChange change = UserChange.decode(body);
          yield asLeader(leader -> leader.changeUser(change), 0);
        }
        case PING, FOUND -> CompletableFuture.completedFuture(new byte[0]);
        case REMOVE -> {
          long node = body.getLong();
          boolean force = body.get() != 0;
          yield asLeader(leader -> leader.remove(node, force), 0);
        }
        case REPLICAS -> {
          int replicas = body.getInt();
          yield asLeader(leader -> leader.setReplicas(replicas), 0);
        }
        case RAFT, PROBE, CLOCK, VIEW ->
            throw new IllegalArgumentException(topic + " is answered elsewhere");
      };
    } catch (BufferUnderflowException e) {
      throw new ProtocolException("a malformed " + topic + " request");
    }
  }

  private CompletableFuture<byte[]> asLeader(
      Function<Controller, CompletableFuture<ControlReply>> action, long knownVersion) {
    followRatis();
    if (controller == null) {
      return CompletableFuture.completedFuture(asFollower(knownVersion).encode());
    }
    return action
        .apply(controller)
        .exceptionally(failure -> asFollower(knownVersion))
        .thenApply(ControlReply::encode);
  }

  private ControlReply asFollower(long knownVersion) {
    ClusterMap map = agent.map().version() > knownVersion ? agent.map() : null;
    return new ControlReply(context.self(), agent.leader(), false, false, "", map);
  }

  private void tick() {
    context.loop().schedule(tick, context.loop().nowNs() + tickNs);
    if (ticks++ % TICKS_PER_ROUND == 0) {
      peers.callAll(agent.hasLease());
      boolean outdone = controller != null && peers.betterConnectedVoter() != Member.NONE;
      roundsOutdone = outdone ? roundsOutdone + 1 : 0;
      if (peers.shouldReplace(context.register().leader())) {
        Probe.LEADER_DEPOSED.hit();
        context.register().campaign();
      }
    }
    followCondition();
    followRatis();
    if (controller != null) {
      controller.tick();
      giveWayIfDue();
    }
    agent.tick();
  }

  private void followCondition() {
    peers.checkDirectory(agent.hasMetLeader());
    withdrawn = peers.condition() == PeerReport.Condition.UNCHECKED;
    if (!withdrawn) {
      agent.enter();
    }
  }

  private void followRatis() {
    long term = context.register().leadingTerm();
    if (controller != null && controller.term != term) {
      controller.end();
      controller = null;
    }
    if (controller == null && term != Register.NONE && !withdrawn) {
      controller = new Controller(term, context, peers, agent::offer);
    }
  }

  /** A leader that is stopping, or that some nodes cannot reach, hands over to another voter. */
  private void giveWayIfDue() {
    long successor =
        leaving
            ? anyOtherVoter()
            : roundsOutdone >= ROUNDS_UNTIL_GIVING_WAY ? peers.betterConnectedVoter() : Member.NONE;
    if (successor != Member.NONE && !handingOver) {
      handingOver = true;
      if (!leaving) {
        Probe.LEADER_GAVE_WAY.hit();
        LOG.info(
            "node {} reaches more members, so it is to lead the voters", Member.nameOf(successor));
      }
      context.whenDone(
          context.register().handOver(successor).thenApply(none -> true),
          done -> handingOver = false);
    }
  }

  private long anyOtherVoter() {
    return agent.map().members().stream()
        .filter(Member::isWilling)
        .map(Member::id)
        .filter(id -> id != context.self() && context.register().voters().contains(id))
        .findFirst()
        .orElse(Member.NONE);
  }
}
