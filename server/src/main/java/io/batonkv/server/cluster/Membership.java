package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.access.User;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.access.Users;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Roster;
import io.batonkv.server.access.Caller;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Service;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Whether, and of which cluster, a node is a member: {@link #start}, serve, {@link #awaitLease},
 * {@link #leave}, {@link #stop}, {@link #finish}.
 *
 * <p>A node that is alone has nothing to agree on, so it starts Ratis only when another first asks
 * to join. Until then it starts faster, sends no heartbeats, and serves on from a full disk.
 */
public final class Membership {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  // These count call time-outs.
  private static final int JOIN_TIMEOUTS = 60;
  private static final int COPY_TIMEOUTS = 10;
  private static final int RETURN_TIMEOUTS = 5;
  private static final int LEAVE_TIMEOUTS = 4;

  /** What a node that is no member is doing. It leaves {@code ALONE} once, for good. */
  private enum Role {
    ALONE,
    /** Another node has asked to join, and it serves on while it founds their cluster. */
    FOUNDING,
    /** A cluster has called its address, and it has stopped serving in order to enter that. */
    RETURNING
  }

  private interface RoleChange {
    void run() throws IOException;
  }

  private final NodeContext context;
  private final ControlPort port;
  private final Vitals vitals;
  private final CompletableFuture<Boolean> removed = new CompletableFuture<>();

  // Who it is while it is alone, and if it founds a cluster from there.
  private final long ownCluster = NodeContext.newId();
  private final long ownId = NodeContext.newId();

  private volatile @Nullable ActiveMember active;
  private volatile Role role = Role.ALONE;
  private volatile Function<ViewRequest, CompletableFuture<byte[]>> view =
      request -> CompletableFuture.failedFuture(new IOException("the node is starting"));

  /** The change of role that is under way or done. Guarded by this. */
  private CompletableFuture<?> change = CompletableFuture.completedFuture(true);

  /** It has never been in a map, or has only just founded its cluster. */
  private volatile boolean isNew;

  public Membership(NodeContext context, ControlPort port) {
    this.context = context;
    this.port = port;
    vitals = new Vitals(port.thread.loop(), context.lease().toNanos());
    port.thread.await(
        () -> {
          for (NodeContext.WorkerHandle worker : context.workers()) {
            vitals.watchWorker(worker.store().worker(), worker.thread(), worker.log());
          }
          vitals.start();
        });
  }

  /**
   * Takes up the membership that the node has, or that it is to ask for. Before it serves.
   *
   * @param formerPeers members to ask, besides those that {@code --join} names
   */
  public void start(@Nullable NodeIdentity saved, List<String> formerPeers) throws IOException {
    List<String> seeds = new ArrayList<>(context.settings().joinAddresses());
    seeds.addAll(formerPeers);
    if (saved == null) {
      context.access().setUsers(UserFile.read(context.disk()));
    }
    MemberStart start = MemberStart.of(context, port, saved, seeds);
    if (start != null) {
      enter(start);
      isNew |= saved == null;
    } else if (context.settings().minInSync() > 1) {
      LOG.info("writes are refused until {} nodes are in sync", context.settings().minInSync());
      context.onEveryShard((store, shard) -> store.servingState().setTooFewCopies(shard, true));
    }
    port.answerWith(this::handle);
    context.access().followLease(this::hasLease);
  }

  /**
   * Returns when the node serves; or, if it is a member already, when it has waited long enough.
   */
  public void awaitLease() throws IOException {
    ActiveMember member = active;
    if (member == null || role == Role.FOUNDING) {
      return;
    }
    await(
        CompletableFuture.anyOf(member.leased, port.stopping),
        isNew ? JOIN_TIMEOUTS : RETURN_TIMEOUTS);
    if (member.leased.isDone()) {
      Throwable failure = member.leased.handle((leased, thrown) -> thrown).join();
      if (failure != null) {
        throw failure instanceof OlderCopyException older
            ? older
            : new IOException(failure.getMessage(), failure);
      } else if (isNew) {
        // Whoever starts a cluster trusts it with writes as soon as its nodes say that they are
        // ready.
        // A large store takes longer to copy, and serves meanwhile.
        await(member.replicated, COPY_TIMEOUTS);
      }
    } else if (removed.isDone()) {
      throw MemberStart.wasRemoved();
    } else if (port.stopping.isDone()) {
      throw new InterruptedIOException("stopped while waiting for a lease");
    } else if (isNew) {
      throw new IOException(
          ("the cluster did not admit this node; check that most of its voters are up, and that no running member has the address %s."
                  + " If most voters have lost their data, run baton cluster recover on a member whose data directory is whole")
              .formatted(member.self.address()));
    } else {
      // The first answers may have come too late, and it is never admitted beside its original.
      MemberStart.refuseIfRunning(port, member.identity(), List.of(), member.self.address());
      LOG.warn("this node will serve once most of its cluster's voters are up");
    }
  }

  /** Says who answers operators that ask for a view inside the node. */
  public void showWith(Function<ViewRequest, CompletableFuture<byte[]>> view) {
    this.view = view;
  }

  /** Completes if an operator removes the node, which should then stop. */
  public CompletableFuture<Boolean> removed() {
    return removed;
  }

  /** Whether the node may serve just now. Any thread may ask, as for {@link #status}. */
  public boolean hasLease() {
    ActiveMember member = active;
    return member == null ? role != Role.RETURNING : member.replicators.hasLease();
  }

  /** How often its lease has ended before it had the next. */
  public long leasesLost() {
    ActiveMember member = active;
    return member == null ? 0 : member.leaseWatch.losses();
  }

  /** Why a client that comes to this node cannot read and write every key just now. */
  public Optional<String> obstacle() {
    return hasLease()
        ? Optional.of(ClusterHealth.outageOf(status().map())).filter(outage -> !outage.isEmpty())
        : Optional.of("no lease: most of the cluster's voters are down or out of reach");
  }

  /** What keeps the node from getting work done, if anything does. */
  public Optional<String> stall() {
    return vitals.trouble();
  }

  public MemberStatus status() {
    ActiveMember member = active;
    return member == null
        ? new MemberStatus(ownId, mapWhileAlone())
        : new MemberStatus(member.self.id(), member.map());
  }

  /** What a client is told. */
  public Greeting greet(long nonce) throws DialException {
    ActiveMember member = active;
    if (member != null) {
      return Greeting.of(nonce, member.self.id(), member.map());
    } else if (role == Role.RETURNING) {
      throw port.stillStarting();
    }
    return Greeting.alone(nonce, Roster.of(mapWhileAlone()));
  }

  /** Chooses the thread and the handler for a link from another node or an operator's tool. */
  public Service.Owner receive(PeerIntent intent, Caller caller) throws DialException {
    ActiveMember member = active;
    long cluster = member == null ? ownCluster : member.cluster;
    long self = member == null ? ownId : member.self.id();
    if (intent.cluster() != 0 && intent.cluster() != cluster) {
      if (member == null && context.hasFixedPort() && port.noteCall(intent)) {
        become(Role.RETURNING, this::returnToCallers);
      }
      throw stranger("a node of cluster %s asked for one of cluster %s", intent.cluster(), cluster);
    } else if (intent.to() != Member.NONE && intent.to() != self) {
      throw stranger("node %s was asked for, and this is node %s", intent.to(), self);
    }
    if (intent.worker() == PeerIntent.CONTROL) {
      if (member != null && intent.cluster() != 0 && !intent.address().isEmpty()) {
        member.learn(intent.from(), intent.address());
      }
      return port.owner(caller);
    } else if (member == null
        || intent.cluster() == 0
        || intent.worker() >= member.replicators.size()) {
      throw new DialException(DialException.Reason.STRANGER, "the node has no such worker");
    }
    return member.replicators.ownerOfLinksTo(intent.worker());
  }

  /** Hands the node's shards over, as far as that can be done in a few seconds. */
  public void leave() {
    ActiveMember member = active;
    CompletableFuture<Boolean> left = member == null ? null : member.leave();
    if (left != null && !(await(left, LEAVE_TIMEOUTS) && left.join())) {
      LOG.warn("stopping without a handover, since the cluster does not answer");
    }
  }

  /** Before the workers stop. */
  public void stop() throws IOException {
    CompletableFuture<?> last;
    synchronized (this) {
      port.stopping.complete(true);
      last = change;
    }
    last.join();
    try (port) {
      if (active != null) {
        active.stop();
      }
    }
  }

  /** After the workers have stopped, and their journals are synced or have failed. */
  public void finish(boolean synced) throws IOException {
    if (active != null) {
      active.finish(synced);
    }
  }

  private CompletableFuture<byte[]> handle(ByteBuffer request) throws ProtocolException {
    ActiveMember member = active;
    ByteBuffer body = request.duplicate().order(LITTLE_ENDIAN);
    ControlTopic topic = ControlTopic.of(body);
    if (member == null && role == Role.RETURNING) {
      return port.answerWhileStarting(request);
    } else if (topic == ControlTopic.PROBE) {
      return answerProbe(member, ProbeReply.subjectOf(body));
    } else if (topic == ControlTopic.CLOCK) {
      return ControlPort.tellTime(context.clock().read().wallMs());
    } else if (topic == ControlTopic.VIEW) {
      return view.apply(ViewRequest.decode(body));
    } else if (topic == ControlTopic.CHANGE_USER && !context.access().hasSecret()) {
      return answerAlone(
          false, "users need a node that has --secret-file: without one, anyone may do anything");
    } else if (member != null) {
      return member.handle(request);
    } else if (topic == ControlTopic.CHANGE_USER) {
      return changeUserAlone(UserChange.decode(body));
    } else if (topic == ControlTopic.FOUND) {
      Member self = context.describe(ownId, 0, () -> UTF_8.decode(body).toString());
      if (!MapFormat.isAddress(self.address())) {
        throw new ProtocolException("a request to join with a malformed host");
      }
      NodeIdentity identity =
          new NodeIdentity(ownId, 0, 0, false, NodeIdentity.Stage.FOUNDING, mapOfOne(self));
      become(
          Role.FOUNDING, () -> activate(self, identity.started(context.boot(), context.fsync())));
      return CompletableFuture.completedFuture(new byte[0]);
    }
    return answerAlone(
        false,
        topic == ControlTopic.STATUS
            ? ClusterHealth.problemOf(mapWhileAlone())
            : "it is the only node");
  }

  private CompletableFuture<byte[]> changeUserAlone(UserChange change) {
    Users users = context.access().users();
    String problem = change.problemIn(users);
    if (role != Role.ALONE) {
      // The cluster's first map has been made, with the users as they were.
      return CompletableFuture.failedFuture(new IOException("the node is founding its cluster"));
    } else if (problem.isEmpty()) {
      try {
        Users next = change.apply(users);
        UserFile.write(context.disk(), next);
        context.access().setUsers(next);
      } catch (IOException e) {
        problem = "the node cannot save its users: " + e.getMessage();
      }
    }
    return answerAlone(problem.isEmpty(), problem);
  }

  private CompletableFuture<byte[]> answerAlone(boolean granted, String problem) {
    return CompletableFuture.completedFuture(
        new ControlReply(ownId, ownId, true, granted, problem, status().map()).encode());
  }

  private CompletableFuture<byte[]> answerProbe(@Nullable ActiveMember member, long about) {
    // A founder serves without a lease until it gets its first, so nobody may join before that.
    boolean alone = member == null || (role == Role.FOUNDING && !member.leased.isDone());
    ProbeReply.State state = alone ? ProbeReply.State.ALONE : ProbeReply.State.MEMBER;
    MemberStatus now = status();
    if (now.map().member(now.self()) == null) {
      // Until it is admitted it cannot vouch that its cluster still exists.
      String trouble = "waiting to be admitted to its cluster";
      return CompletableFuture.completedFuture(
          new ProbeReply(
                  ProbeReply.State.STARTING, port.process, Member.NONE, 0, "", trouble, 0, null)
              .encode());
    }
    return (member == null ? CompletableFuture.completedFuture("") : member.locate(about))
        .thenApply(
            at ->
                new ProbeReply(
                        state,
                        port.process,
                        now.self(),
                        0,
                        at,
                        context.refusal().get(),
                        context.clock().skewMs(),
                        now.map())
                    .encode());
  }

  /**
   * Does the work on a thread of its own, unless the node has left its first role or is stopping.
   */
  private synchronized void become(Role next, RoleChange work) {
    if (role != Role.ALONE || port.stopping.isDone()) {
      return;
    }
    role = next;
    Runnable task =
        () -> {
          try {
            work.run();
          } catch (InterruptedIOException stopped) {
            LOG.debug("the node stopped first", stopped);
          } catch (IOException | RuntimeException e) {
            context.onFailure().accept(e);
          }
        };
    change = CompletableFuture.runAsync(task, each -> new Thread(each, "baton-membership").start());
  }

  /** The members were out of reach as it started. It fails if it has taken writes since. */
  private void returnToCallers() throws IOException {
    LOG.warn("a cluster has a member at this address, so this node stops serving alone");
    context.onEveryShard((store, shard) -> store.replica().close(shard));
    MemberStart start = MemberStart.of(context, port, null, List.of());
    if (start == null) {
      throw new IOException("the cluster that called this address has gone; start this node again");
    }
    enter(start);
    awaitLease();
  }

  private void enter(MemberStart start) throws IOException {
    isNew = start.identity().isNewcomer();
    context.clock().awaitLeader();
    port.endReturn();
    ActiveMember member = activate(start.self(), start.identity());
    start
        .contacts()
        .forEach(
            (address, reply) -> {
              member.offer(requireNonNull(reply.map()));
              member.learn(reply.node(), address);
            });
  }

  private ActiveMember activate(Member self, NodeIdentity identity) throws IOException {
    LOG.info("this is node {} of cluster {}", self, Member.nameOf(identity.map().id()));
    for (User own : context.access().users().byName().values()) {
      if (!own.equals(identity.map().users().find(own.name()))) {
        LOG.warn("the user {} is dropped: from now on the cluster's users hold", own.name());
      }
    }
    ActiveMember member =
        new ActiveMember(
            context,
            port.thread,
            port.dialer,
            vitals,
            self,
            identity,
            role == Role.FOUNDING,
            () -> removed.complete(true));
    active = member;
    UserFile.write(context.disk(), Users.NONE);
    return member;
  }

  private ClusterMap mapWhileAlone() {
    return mapOfOne(context.describe(ownId, 0, () -> "localhost"));
  }

  private ClusterMap mapOfOne(Member self) {
    ClusterSettings flags = context.settings();
    return ClusterMap.ofOne(ownCluster, self.withVote(true), flags.replicas(), flags.minInSync())
        .withUsers(context.access().users());
  }

  /**
   * Returns whether it completed within so many call time-outs. It ends early if the node is
   * removed.
   */
  private boolean await(CompletableFuture<?> work, int timeouts) {
    CompletableFuture.anyOf(work, removed, port.ended())
        .completeOnTimeout(false, context.callTimeout().toNanos() * timeouts, NANOSECONDS)
        .handle((result, failure) -> true)
        .join();
    return work.isDone();
  }

  private static DialException stranger(String format, long first, long second) {
    return new DialException(
        DialException.Reason.STRANGER,
        format.formatted(Member.nameOf(first), Member.nameOf(second)));
  }
}
