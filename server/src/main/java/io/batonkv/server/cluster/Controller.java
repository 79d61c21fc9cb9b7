package io.batonkv.server.cluster;

import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.raft.Register;
import io.batonkv.server.time.ClockVote;
import io.batonkv.server.time.ClusterTime;
import io.batonkv.transport.link.AsyncSteps;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The leader's work for one Raft term: leases, and each next map.
 *
 * <p>It answers only after a majority has confirmed, since the request came, that it still leads.
 * So every lease begins before any later term does. While it is proposing a map that marks a node
 * down, it gives that node no lease.
 */
final class Controller {
  private static final Logger LOG = LoggerFactory.getLogger(Controller.class);

  /** How often it plans with no news, to notice what time alone changes, such as a lost node. */
  private static final int TICKS_PER_PLAN = 40;

  private static final int MAX_WAITING = 4096;

  /** The state of one kind of call to the register. Only one of each kind runs at a time. */
  private enum Call {
    IDLE,
    RUNNING,
    /** The term is over, so no call is begun and no result is used. */
    ENDED
  }

  private record Request(
      CompletableFuture<ControlReply> answer, Function<ClusterMap, ControlReply> action) {}

  final long term;
  private final ControlContext context;

  private final FailureDetector detector;
  private final Planner planner;
  private final ClockVote clocks;
  private final Consumer<ClusterMap> onMap;
  private List<Request> waiting = new ArrayList<>();
  private @Nullable ClusterMap map;
  private @Nullable ClusterMap proposal;

  /** The map has changed, or time has passed, since a plan last found nothing to do. */
  private boolean needsPlan = true;

  private Call confirmation = Call.IDLE;
  private Call replacement = Call.IDLE;

  /** What Ratis is being asked to make the voters, or empty. */
  private Set<Long> nextVoters = Set.of();

  private long ticks;
  private long confirmedAtTick;

  /** {@code onMap} hears of each map that is committed. */
  Controller(long term, ControlContext context, PeerWatch peers, Consumer<ClusterMap> onMap) {
    this.term = term;
    this.context = context;
    this.onMap = onMap;

    detector = new FailureDetector(context.loop().nowNs(), peers);
    planner = new Planner(detector, context.self());
    clocks = new ClockVote(context.clock());
    confirm();
  }

  /** Like {@link #status} and {@link #remove}, this fails if the node turns out not to lead. */
  CompletableFuture<ControlReply> heartbeat(Heartbeat heartbeat) {
    clocks.hear(heartbeat.self(), heartbeat.clock(), context.loop().nowNs());
    return whenConfirmed(
        current -> {
          long nowNs = context.loop().nowNs();
          // A leader that is unfit is deposed first. It may be unable to commit its own failure.
          long node = heartbeat.self().id();
          boolean heeded = node == context.self() || !detector.isShunned(current, node);
          if (heeded) {
            detector.onHeartbeat(heartbeat, nowNs);
          } else {
            Probe.MEMBER_SHUNNED.hit();
          }
          boolean granted =
              heeded
                  && heartbeat.self().state() != Member.State.DOWN
                  && Planner.isCurrent(current, heartbeat)
                  && (proposal == null || Planner.isCurrent(proposal, heartbeat));
          if (granted) {
            detector.onLeased(node, nowNs);
          }
          ClusterTime time = clocks.count(heartbeat.self(), VoterPlanner.of(current), nowNs);
          return answer(granted, "", current.version() > heartbeat.mapVersion() ? current : null)
              .at(time);
        });
  }

  CompletableFuture<ControlReply> status() {
    return whenConfirmed(current -> answer(false, problemOf(current), current));
  }

  CompletableFuture<ControlReply> remove(long node, boolean force) {
    return askPlanner(current -> planner.remove(current, node, force));
  }

  CompletableFuture<ControlReply> setReplicas(int replicas) {
    return askPlanner(current -> planner.setReplicas(current, replicas));
  }

  CompletableFuture<ControlReply> changeUser(UserChange change) {
    return askPlanner(current -> planner.changeUser(current, change));
  }

  private CompletableFuture<ControlReply> askPlanner(Function<ClusterMap, String> request) {
    return whenConfirmed(
        current -> {
          String problem = request.apply(current);
          return answer(problem.isEmpty(), problem, current);
        });
  }

  void tick() {
    detector.tick();
    if (++ticks % TICKS_PER_PLAN == 0) {
      needsPlan = true;
    }
    if (ticks - confirmedAtTick > ControlPlane.TICKS_PER_LEASE) {
      detector.excuseAll(context.loop().nowNs());
    }
    if (map == null) {
      confirm();
    }
    propose();
  }

  void end() {
    confirmation = Call.ENDED;
    replacement = Call.ENDED;
    fail(waiting);
  }

  private ControlReply answer(boolean granted, String problem, @Nullable ClusterMap with) {
    return new ControlReply(context.self(), context.self(), true, granted, problem, with);
  }

  private String problemOf(ClusterMap current) {
    String problem = ClusterHealth.problemOf(current);
    if (!problem.isEmpty()) {
      return problem;
    }
    long nowNs = context.loop().nowNs();
    for (Member member : current.members()) {
      if (member.isAlive() && detector.isStalled(member)) {
        return "node " + member + " is stalled; its log and its /health say where";
      } else if (member.isAlive() && !detector.isUpToDate(member, current.version(), nowNs)) {
        return "node " + member + " has not caught up with the map";
      }
    }
    if (!context.register().voters().equals(VoterPlanner.of(current))) {
      return "the voters are changing";
    }
    propose();
    return proposal != null ? "the map is changing" : "";
  }

  private CompletableFuture<ControlReply> whenConfirmed(Function<ClusterMap, ControlReply> action) {
    Request request = new Request(new CompletableFuture<>(), action);
    if (waiting.size() == MAX_WAITING) {
      fail(List.of(request));
    } else {
      waiting.add(request);
      confirm();
    }
    return request.answer;
  }

  /** Starts a round, which confirms the term only for the requests that came before it began. */
  private void confirm() {
    if (confirmation != Call.IDLE) {
      return;
    }
    confirmation = Call.RUNNING;
    List<Request> batch = waiting;
    waiting = new ArrayList<>();
    context.whenDone(
        context.register().confirm(term),
        value -> {
          if (confirmation == Call.ENDED) {
            fail(batch);
            return;
          }
          confirmation = Call.IDLE;
          if (value == null) {
            fail(batch);
          } else {
            confirmedAtTick = ticks;
            ClusterMap current = adopt(value);
            batch.forEach(request -> request.answer.complete(request.action.apply(current)));
            propose();
          }
          if (!waiting.isEmpty()) {
            confirm();
          }
        });
  }

  private void propose() {
    if (map == null || replacement != Call.IDLE) {
      return;
    }
    long nowNs = context.loop().nowNs();
    if (proposal == null && (needsPlan || planner.hasNews(map, nowNs))) {
      needsPlan = false;
      Set<Long> voters = new HashSet<>(context.register().voters());
      voters.addAll(nextVoters);
      ClusterMap next = planner.plan(map, voters, nowNs);
      proposal = next.version() > map.version() ? next : null;
      // A proposal may let a node go that this map has as a voter, so the voters wait for it.
      if (proposal == null || VoterPlanner.of(proposal).equals(VoterPlanner.of(map))) {
        alignVoters(map);
      }
    }
    if (proposal == null) {
      return;
    }
    // A proposal whose outcome is unknown may yet be committed, so it is repeated until it is.
    assert proposal.version() == map.version() + 1 : "a proposal planned from an older map";
    replacement = Call.RUNNING;
    Register.Value value = new Register.Value(proposal.version(), MapFormat.encode(proposal));
    context.whenDone(
        context.register().replace(term, map.version(), value),
        after -> {
          if (replacement == Call.ENDED) {
            return;
          }
          replacement = Call.IDLE;
          if (after != null && adopt(after).version() >= value.version()) {
            propose();
          }
        });
  }

  private ClusterMap adopt(Register.Value value) {
    ClusterMap before = map;
    if (before != null && value.version() <= before.version()) {
      return before;
    }
    ClusterMap after;
    try {
      after = MapFormat.decode(ByteBuffer.wrap(value.bytes()));
    } catch (ProtocolException e) {
      throw new IllegalStateException(
          "Ratis holds " + e.getMessage() + "; is it a newer Baton's?", e);
    }
    assert after.version() == value.version();
    map = after;
    needsPlan = true;
    if (proposal != null && proposal.version() <= after.version()) {
      proposal = null;
    }
    onMap.accept(after);
    for (Member member : (before == null ? after : before).members()) {
      if (member.isAlive() && member.id() != context.self()) {
        AsyncSteps.whenDone(
            context.transport().call(member.id(), ControlTopic.NUDGE.request()), a -> {}, e -> {});
      }
    }
    return after;
  }

  private static void fail(List<Request> requests) {
    requests.forEach(each -> each.answer.completeExceptionally(new IOException("not the leader")));
  }

  private void alignVoters(ClusterMap current) {
    Set<Long> wanted = VoterPlanner.of(current);
    Set<Long> present = context.register().voters();
    boolean newOnesLive =
        current.members().stream()
            .allMatch(m -> !m.voter() || m.isAlive() || present.contains(m.id()));
    if (!nextVoters.isEmpty() || wanted.equals(present) || !newOnesLive) {
      return;
    }
    nextVoters = wanted;
    LOG.debug("changing the voters from {} to {}", present, wanted);
    context.whenDone(
        context.register().setVoters(wanted).thenApply(none -> true),
        done -> {
          nextVoters = Set.of();
          needsPlan |= done != null;
        });
  }
}
