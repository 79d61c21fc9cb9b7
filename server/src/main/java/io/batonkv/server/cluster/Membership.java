package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Greeting;
import io.batonkv.client.internal.cluster.MapFormat;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.server.control.Answer;
import io.batonkv.server.control.Health;
import io.batonkv.server.control.Topic;
import io.batonkv.server.peer.Callee;
import io.batonkv.server.peer.Intent;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.fabric.Endpoints;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import io.batonkv.transport.tcp.TcpDialer;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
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

  // Waits, in node leases.
  private static final int JOIN_PATIENCE = 60;
  private static final int RETURN_PATIENCE = 5;
  private static final int LEAVE_PATIENCE = 4;

  private final Host host;
  private final LoopThread thread = new LoopThread("baton-control");
  private final Dialer dialer;
  private final CompletableFuture<Boolean> removed = new CompletableFuture<>();

  // Who it is while it is alone, and if it founds a cluster.
  private final long ownCluster = Host.newId();
  private final long ownId = Host.newId();

  private volatile @Nullable Enrolment enrolment;

  /** The founding that is under way or done. Guarded by this. */
  private CompletableFuture<?> founding = CompletableFuture.completedFuture(true);

  private volatile boolean founder;
  private boolean newcomer;
  private boolean stopping;

  public Membership(Host host) {
    this.host = host;
    dialer =
        new Dialer(thread, new DialSettings(TcpDialer.NAME, host.secret(), host.nodeLease(), 1));
    Steps.whenDone(thread.ended(), none -> {}, host.onFailure());
  }

  /** Takes up the membership that the node has, or that it is to ask for. Before it serves. */
  public void start(@Nullable Identity saved) throws IOException {
    Application application = Application.of(host, saved, new Seeds(thread, dialer, host));
    if (application != null) {
      newcomer = application.identity().newcomer();
      Enrolment member = enrol(application.self(), application.identity(), false);
      Seeds.Contact contact = application.contact();
      if (contact != null) {
        member.offer(contact.map());
        member.learn(contact.node(), Endpoints.describe(contact.address()));
      }
    } else if (host.settings().minInSync() > 1) {
      LOG.info("writes are refused until {} nodes are in sync", host.settings().minInSync());
      host.onEveryShard((store, shard) -> store.authority().setTooFewCopies(shard, true));
    }
  }

  /**
   * Returns when the node serves; or, if it is a member already, when it has waited long enough.
   */
  public void awaitLease() throws IOException {
    Enrolment member = enrolment;
    if (member == null || founder) {
      return;
    }
    if (await(member.leased, newcomer ? JOIN_PATIENCE : RETURN_PATIENCE)) {
      Throwable failure = member.leased.handle((leased, thrown) -> thrown).join();
      if (failure != null) {
        throw new IOException(failure.getMessage(), failure);
      }
      return;
    }
    if (removed.isDone()) {
      throw Application.wasRemoved();
    } else if (newcomer) {
      throw new IOException(
          "the cluster did not admit this node; check that most of its voters are up, and that no member has the address "
              + member.self.address());
    }
    LOG.warn("this node will serve once most of its cluster's voters are up");
  }

  /** Completes if an operator removes the node, which should then stop. */
  public CompletableFuture<Boolean> removed() {
    return removed;
  }

  /** Whether the node may serve just now. Any thread may ask, as for {@link #standing}. */
  public boolean hasLease() {
    Enrolment member = enrolment;
    return member == null || member.crew.hasLease();
  }

  public Standing standing() {
    Enrolment member = enrolment;
    return member == null
        ? new Standing(ownId, mapOfOne(host.describe(ownId, 0, () -> "localhost")))
        : new Standing(member.self.id(), member.map());
  }

  /** What a client is told. One of the first wire version cannot route. */
  public Greeting greet(RegionLayout layout, boolean routes) throws DialException {
    Enrolment member = enrolment;
    if (member == null) {
      return Greeting.alone(layout);
    } else if (!routes) {
      throw new DialException(
          DialException.Reason.PROTOCOL, "the node is in a cluster; upgrade the client");
    }
    return new Greeting(layout, member.cluster, member.self.id(), member.map().version());
  }

  /** Who takes a link that is not a client's. */
  public Service.Owner receive(Intent intent) throws DialException {
    Enrolment member = enrolment;
    long cluster = member == null ? ownCluster : member.cluster;
    long self = member == null ? ownId : member.self.id();
    if (intent.cluster() != 0 && intent.cluster() != cluster) {
      throw stranger("a node of cluster %s asked for one of cluster %s", intent.cluster(), cluster);
    } else if (intent.to() != Member.NONE && intent.to() != self) {
      throw stranger("node %s was asked for, and this is node %s", intent.to(), self);
    }
    if (intent.worker() == Intent.CONTROL) {
      if (member != null && intent.cluster() != 0 && !intent.address().isEmpty()) {
        member.learn(intent.from(), intent.address());
      }
      return new Service.Owner(
          thread, link -> Callee.serve(thread.loop(), thread, link, this::handle));
    } else if (member == null || intent.cluster() == 0 || intent.worker() >= member.crew.size()) {
      throw new DialException(DialException.Reason.STRANGER, "the node has no such worker");
    }
    return member.crew.ownerOfLinksTo(intent.worker());
  }

  /** Hands the node's shards over, as far as that can be done in a few seconds. */
  public void leave() {
    Enrolment member = enrolment;
    CompletableFuture<Boolean> left = member == null ? null : member.leave();
    if (left != null && !(await(left, LEAVE_PATIENCE) && left.join())) {
      LOG.warn("stopping without a handover, since the cluster does not answer");
    }
  }

  /** Before the workers stop. */
  public void stop() throws IOException {
    CompletableFuture<?> last;
    synchronized (this) {
      stopping = true;
      last = founding;
    }
    last.join();
    try (dialer;
        thread) {
      if (enrolment != null) {
        enrolment.stop();
      }
    }
  }

  /** After they have, and their journals are synced or have failed. */
  public void finish(boolean synced) throws IOException {
    if (enrolment != null) {
      enrolment.finish(synced);
    }
  }

  private CompletableFuture<byte[]> handle(ByteBuffer request) throws ProtocolException {
    Enrolment member = enrolment;
    Topic topic = Topic.of(request.duplicate());
    // A founder serves without a lease until it gets its first, so nobody may join before that.
    if (member != null && (topic != Topic.JOIN || !founder || member.leased.isDone())) {
      return member.handle(request);
    }
    if (topic == Topic.JOIN) {
      beginFounding(UTF_8.decode(request.position(1)).toString());
      return CompletableFuture.failedFuture(new IOException("it is still starting its cluster"));
    }
    ClusterMap map = mapOfOne(host.describe(ownId, 0, () -> "localhost"));
    String problem = topic == Topic.STATUS ? Health.problemOf(map) : "it is the only node";
    return CompletableFuture.completedFuture(
        new Answer(ownId, ownId, true, false, problem, map).encode());
  }

  private synchronized void beginFounding(String reachedAt) throws ProtocolException {
    if (founder || stopping) {
      return;
    }
    Member self = host.describe(ownId, 0, () -> reachedAt);
    if (!MapFormat.isAddress(self.address())) {
      throw new ProtocolException("a request to join with a malformed host");
    }
    founder = true;
    Identity identity = new Identity(ownId, 0, 0, false, false, true, mapOfOne(self));
    Runnable found =
        () -> {
          try {
            enrol(self, identity.started(host.boot(), host.fsync()), true);
          } catch (IOException | RuntimeException e) {
            host.onFailure().accept(e);
          }
        };
    founding = CompletableFuture.runAsync(found, task -> new Thread(task, "baton-founder").start());
  }

  private Enrolment enrol(Member self, Identity identity, boolean alone) throws IOException {
    LOG.info("this is node {} of cluster {}", self, Member.nameOf(identity.map().id()));
    Enrolment member =
        new Enrolment(host, thread, dialer, self, identity, alone, () -> removed.complete(true));
    enrolment = member;
    return member;
  }

  private ClusterMap mapOfOne(Member self) {
    ClusterSettings flags = host.settings();
    return ClusterMap.ofOne(ownCluster, self.withVote(true), flags.replicas(), flags.minInSync());
  }

  /** Returns whether it completed within so many leases. It ends early if the node is removed. */
  private boolean await(CompletableFuture<Boolean> work, int leases) {
    CompletableFuture.anyOf(work, removed, thread.ended())
        .completeOnTimeout(false, host.nodeLease().toNanos() * leases, NANOSECONDS)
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
