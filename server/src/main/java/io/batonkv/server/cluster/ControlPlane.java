package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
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

/** One node's part in the control plane: its agent, and a controller whenever Ratis has it lead. */
public final class ControlPlane {
  private static final int TICKS_PER_LEASE = 40;

  private enum State {
    RUNNING,
    /** The node is stopping, so whenever it leads it tries to hand over to another voter. */
    LEAVING,
    HANDING_OVER
  }

  private final ControlContext context;
  private final HeartbeatAgent agent;
  private final long tickNs;
  private final Timer tick = new Timer(this::tick);
  private @Nullable Controller controller;
  private State state = State.RUNNING;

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
      AgentListener listener) {
    this.context = context;
    agent = new HeartbeatAgent(context, self, map, newcomer, listener);
    tickNs = self.leaseNs() / TICKS_PER_LEASE;
    context.loop().schedule(tick, context.loop().nowNs());
  }

  /** Completes when the node first has a lease. */
  public CompletableFuture<Boolean> leased() {
    return agent.leased();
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
    if (state == State.RUNNING) {
      state = State.LEAVING;
    }
    return agent.leave();
  }

  public void stop() {
    context.loop().cancel(tick);
    if (controller != null) {
      controller.end();
    }
  }

  /**
   * Answers a request of any topic but RAFT, PROBE and CLOCK, whose body is at the buffer's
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
        case NUDGE -> {
          agent.beatSoon();
          yield CompletableFuture.completedFuture(new byte[0]);
        }
        case STATUS -> asLeader(Controller::status, 0);
        case PING, FOUND -> CompletableFuture.completedFuture(new byte[0]);
        case REMOVE -> {
          long node = body.getLong();
          boolean force = body.get() != 0;
          yield asLeader(leader -> leader.remove(node, force), 0);
        }
        case RAFT, PROBE, CLOCK ->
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
    followRatis();
    if (controller != null) {
      controller.tick();
      handOverIfLeaving();
    }
    agent.tick();
  }

  private void followRatis() {
    long term = context.register().leadingTerm();
    if (controller != null && controller.term != term) {
      controller.end();
      controller = null;
    }
    if (controller == null && term != Register.NONE) {
      controller = new Controller(term, context, agent::offer);
    }
  }

  private void handOverIfLeaving() {
    if (state != State.LEAVING) {
      return;
    }
    for (Member successor : agent.map().members()) {
      if (successor.isWilling()
          && successor.id() != context.self()
          && context.register().voters().contains(successor.id())) {
        state = State.HANDING_OVER;
        context.whenDone(
            context.register().handOver(successor.id()).thenApply(none -> true),
            done -> state = State.LEAVING);
        return;
      }
    }
  }
}
