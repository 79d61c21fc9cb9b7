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
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One start of a node as a member of a cluster: its control plane, on the control thread. */
final class ActiveMember implements AgentListener {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  final Member self;
  final long cluster;
  final Replicators replicators;
  final LeaseWatch leaseWatch;
  final CompletableFuture<Boolean> leased = new CompletableFuture<>();

  /**
   * Completes when a map with this node in it first has every shard writable, and all its copies in
   * sync.
   */
  final CompletableFuture<Boolean> replicated = new CompletableFuture<>();

  private final NodeContext context;
  private final LoopThread thread;
  private final Runnable onRemoved;
  private final ControlLinks links;
  private final MemberFiles files;

  private volatile @Nullable ControlPlane plane;
  private volatile ClusterMap map;
  private boolean stopped;

  /**
   * Blocks until Ratis runs.
   *
   * @param alone the node has been serving, and founds the cluster as it goes on
   */
  ActiveMember(
      NodeContext context,
      LoopThread thread,
      Dialer dialer,
      Vitals vitals,
      Member self,
      NodeIdentity identity,
      boolean alone,
      Runnable onRemoved)
      throws IOException {
    this.context = context;
    this.thread = thread;
    this.self = self;
    this.onRemoved = onRemoved;
    map = identity.map();
    cluster = map.id();
    Map<Long, Long> saved = context.disk() == null ? Map.of() : Stamps.read(context.disk());
    leaseWatch = new LeaseWatch(thread.loop(), context.access()::onLeaseLost);
    links = new ControlLinks(thread, dialer, cluster, self, this::handle);
    thread.await(() -> links.learn(identity.map()));
    files = new MemberFiles(context, identity, this::callRatis);
    context.access().setUsers(map.users());
    replicators = new Replicators(context, cluster, self, alone, this::onReports);
    replicators.publish(map);
    Stamps stamps = new Stamps(self.id(), saved, this::save);
    ControlContext control =
        new ControlContext(
            thread.loop(), thread, files::register, links, self.id(), context.clock());
    thread.await(
        () -> {
          plane =
              new ControlPlane(
                  control, self, identity.map(), identity.isNewcomer(), stamps, vitals, this);
          AsyncSteps.whenDone(plane.leased(), leased::complete, leased::completeExceptionally);
        });
  }

  ClusterMap map() {
    return map;
  }

  /** Returns the identity as it was last saved. */
  NodeIdentity identity() {
    return files.identity();
  }

  /** Any thread may call this, {@link #offer} and {@link #leave}. */
  void learn(long node, String address) {
    thread.execute(() -> links.learn(node, address));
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
    String address = links.addressOf(node);
    return address == null
        ? CompletableFuture.completedFuture("")
        : links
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
    } else if (plane.isWithdrawn()) {
      return withdrawn();
    }
    return files
        .register()
        .handle(Arrays.copyOfRange(request.array(), request.arrayOffset() + 1, request.limit()));
  }

  /** Ends the control plane, and has the workers give up their shards before they stop. */
  void stop() throws IOException {
    thread.await(
        () -> {
          leaseWatch.stop();
          requireNonNull(plane).stop();
          stopped = true;
        });
    replicators.resign(() -> {});
    files.close();
  }

  /** Once the workers have stopped, and their journals are synced or have failed. */
  void finish(boolean synced) throws IOException {
    replicators.close();
    files.finish(synced);
  }

  @Override
  public void onMap(ClusterMap newer) {
    if (!stopped) {
      logChanges(map, newer);
      map = newer;
      context.access().setUsers(newer.users());
      links.learn(newer);
      replicators.publish(newer);
      files.keep(newer);
      if (newer.member(self.id()) != null
          && ClusterHealth.readOnly(newer) == 0
          && ClusterHealth.underReplicated(newer) == 0) {
        replicated.complete(true);
      }
    }
  }

  @Override
  public void applyMap(ClusterMap next, Runnable done) {
    if (!stopped) {
      replicators.applyMap(next, () -> thread.execute(done));
    }
  }

  @Override
  public void resign(Runnable done) {
    replicators.resign(() -> thread.execute(done));
  }

  @Override
  public void setLeaseEnd(long endNs) {
    replicators.setLeaseEnd(endNs);
    if (!stopped) {
      leaseWatch.onLease(endNs);
    }
  }

  @Override
  public long lastVersion() {
    return replicators.lastVersion();
  }

  @Override
  public void onDismissed(Dismissal why) {
    leaseWatch.stop();
    switch (why) {
      case REMOVED -> onRemoved.run();
      case OLDER_COPY -> fail(new OlderCopyException(requireNonNull(context.disk()).path("")));
      case REPLACED -> fail("another process has started as node " + self);
      case RECOVERED_FROM_OLDER_MAP ->
          fail(
              "the cluster was recovered on a node whose map was older than this one's, so it may lack writes that this node has; its data is untouched: stop that node, and run baton cluster recover on this one");
    }
  }

  private void fail(String why) {
    fail(new IOException(why));
  }

  private void fail(IOException failure) {
    context.onFailure().accept(failure);
    leased.completeExceptionally(failure);
  }

  private CompletableFuture<byte[]> callRatis(long node, byte[] request) {
    ControlPlane running = plane;
    return running == null || running.isWithdrawn()
        ? withdrawn()
        : links.call(node, ControlTopic.RAFT.begin(request.length).put(request).array());
  }

  private static CompletableFuture<byte[]> withdrawn() {
    return CompletableFuture.failedFuture(
        new IOException("the node takes no part in Raft just now"));
  }

  private void save(Map<Long, Long> stamps, Consumer<Boolean> done) {
    if (!stopped) {
      files.keep(stamps, saved -> thread.execute(() -> done.accept(saved)));
    }
  }

  private void onReports(int worker, List<ShardReport> reports) {
    thread.execute(
        () -> {
          if (plane != null) {
            plane.setReports(worker, reports);
          }
        });
  }

  private static void logChanges(ClusterMap before, ClusterMap after) {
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
