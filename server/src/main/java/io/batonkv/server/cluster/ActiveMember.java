package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One start of a node as a member of a cluster: its control plane, on the control thread. */
final class ActiveMember implements AgentListener {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  final Member self;
  final long cluster;
  final Replicators crew;
  final CompletableFuture<Boolean> leased = new CompletableFuture<>();

  /** Completes when a map first has enough copies of every shard in sync. */
  final CompletableFuture<Boolean> writable = new CompletableFuture<>();

  private final NodeContext host;
  private final LoopThread thread;
  private final Runnable onRemoved;
  private final ControlLinks peers;
  private final MemberFiles archive;
  private final LeaseWatch leaseWatch;
  private final MemberCalls calls;
  private @Nullable ControlPlane plane;
  private volatile ClusterMap map;
  private boolean stopped;

  /**
   * Blocks until Ratis runs.
   *
   * @param alone the node has been serving, and founds the cluster as it goes on
   */
  ActiveMember(
      NodeContext host,
      LoopThread thread,
      Dialer dialer,
      Member self,
      NodeIdentity identity,
      boolean alone,
      Runnable onRemoved)
      throws IOException {
    this.host = host;
    this.thread = thread;
    this.self = self;
    this.onRemoved = onRemoved;
    map = identity.map();
    cluster = map.id();
    leaseWatch = new LeaseWatch(thread.loop());
    peers = new ControlLinks(thread, dialer, cluster, self, this::handle);
    thread.await(() -> peers.learn(identity.map()));
    archive = new MemberFiles(host, identity, this::callRatis);
    crew = new Replicators(host, cluster, self, alone, this::onReports);
    crew.publish(map);
    calls = new MemberCalls(thread.loop(), peers, self, this::map, crew::hasLease);
    ControlContext context = new ControlContext(thread.loop(), thread, archive, peers, self.id());
    thread.await(
        () -> {
          plane = new ControlPlane(context, self, identity.map(), identity.newcomer(), this);
          AsyncSteps.whenDone(plane.leased(), leased::complete, leased::completeExceptionally);
          calls.callAll();
        });
  }

  ClusterMap map() {
    return map;
  }

  /** As it was last saved. */
  NodeIdentity identity() {
    return archive.identity();
  }

  /** From any thread, as the next two are. */
  void learn(long node, String address) {
    thread.execute(() -> peers.learn(node, address));
  }

  void offer(ClusterMap seen) {
    thread.execute(() -> requireNonNull(plane).offer(seen));
  }

  CompletableFuture<Boolean> leave() {
    return AsyncSteps.on(thread, () -> requireNonNull(plane).leave());
  }

  /**
   * On the loop. Completes with the address at which the member answers just now, or with nothing.
   */
  CompletableFuture<String> locate(long node) {
    String address = peers.addressOf(node);
    return address == null
        ? CompletableFuture.completedFuture("")
        : peers
            .call(node, ControlTopic.PING.request())
            .handle((answer, failure) -> failure == null ? address : "");
  }

  CompletableFuture<byte[]> handle(ByteBuffer request) throws ProtocolException {
    ControlTopic topic = ControlTopic.of(request);
    if (plane == null || stopped) {
      return CompletableFuture.failedFuture(new IOException("the node is starting or stopping"));
    }
    if (topic != ControlTopic.RAFT) {
      return plane.handle(topic, request);
    }
    return archive.handle(
        Arrays.copyOfRange(request.array(), request.arrayOffset() + 1, request.limit()));
  }

  /** Ends the control plane, and has the workers give up their shards before they stop. */
  void stop() throws IOException {
    thread.await(
        () -> {
          stopped = true;
          leaseWatch.stop();
          calls.stop();
          requireNonNull(plane).stop();
        });
    crew.resign(() -> {});
    archive.close();
  }

  /** Once the workers have stopped, and their journals are synced or have failed. */
  void finish(boolean synced) throws IOException {
    crew.close();
    archive.finish(synced);
  }

  @Override
  public void onMap(ClusterMap newer) {
    if (!stopped) {
      narrate(map, newer);
      map = newer;
      peers.learn(newer);
      crew.publish(newer);
      archive.keep(newer);
      if (ClusterHealth.readOnly(newer) == 0) {
        writable.complete(true);
      }
    }
  }

  @Override
  public void obey(ClusterMap next, Runnable done) {
    if (!stopped) {
      crew.obey(next, () -> thread.execute(done));
    }
  }

  @Override
  public void resign(Runnable done) {
    crew.resign(() -> thread.execute(done));
  }

  @Override
  public void setLeaseEnd(long endNs) {
    crew.setLeaseEnd(endNs);
    if (!stopped) {
      leaseWatch.onLease(endNs);
    }
  }

  @Override
  public void onDismissed(Dismissal why) {
    leaseWatch.stop();
    switch (why) {
      case REMOVED -> onRemoved.run();
      case REPLACED -> fail("another process has started as node " + self);
      case RECOVERED_FROM_OLDER_MAP ->
          fail(
              "the cluster was recovered on a node whose map was older than this one's, so it may lack writes that this node has; its data is untouched: stop that node, and run baton cluster recover on this one");
    }
  }

  private void fail(String why) {
    IOException failure = new IOException(why);
    host.onFailure().accept(failure);
    leased.completeExceptionally(failure);
  }

  private CompletableFuture<byte[]> callRatis(long node, byte[] request) {
    return peers.call(node, ControlTopic.RAFT.begin(request.length).put(request).array());
  }

  private void onReports(int worker, List<ShardReport> reports) {
    thread.execute(
        () -> {
          if (plane != null) {
            plane.setReports(worker, reports);
          }
        });
  }

  private static void narrate(ClusterMap before, ClusterMap after) {
    for (Member member : after.members()) {
      Member old = before.member(member.id());
      if (old == null) {
        LOG.info("node {} has joined", member);
      } else if (old.state() != member.state() || old.incarnation() != member.incarnation()) {
        LOG.info("node {} is {}", member, member.state().name().toLowerCase(Locale.ROOT));
      }
    }
    before.members().stream()
        .filter(old -> after.member(old.id()) == null)
        .forEach(old -> LOG.info("node {} has been removed", old));
  }
}
