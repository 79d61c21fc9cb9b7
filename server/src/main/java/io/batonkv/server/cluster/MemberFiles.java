package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.raft.RaftTransport;
import io.batonkv.server.raft.RatisRegister;
import io.batonkv.server.raft.Register;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A member's own files, and the Ratis server that runs on them, which it replaces when the cluster
 * has been recovered. What blocks is done on its own thread.
 */
final class MemberFiles {
  static final String RAFT = "raft";

  private static final Logger LOG = LoggerFactory.getLogger(MemberFiles.class);

  private final NodeContext context;
  private final Disk disk;
  private final RaftTransport transport;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(task -> Threads.daemon("baton-control-disk", task));
  private final AtomicReference<@Nullable ClusterMap> unsaved = new AtomicReference<>();
  private volatile NodeIdentity identity;
  private volatile RatisRegister register;

  /** Blocks until Ratis runs. A node that keeps nothing gives it a temporary directory. */
  MemberFiles(NodeContext context, NodeIdentity identity, RaftTransport transport)
      throws IOException {
    this.context = context;
    this.transport = transport;
    this.identity = identity;
    disk =
        context.disk() != null
            ? context.disk()
            : new LocalDisk(Files.createTempDirectory("baton-"));
    try {
      identity.write(disk);
      register = openRegister(identity);
    } catch (IOException | RuntimeException e) {
      removeIfTemporary();
      throw e;
    }
    if (identity.stage() == NodeIdentity.Stage.FOUNDING) {
      try {
        // Before anything is served: to found again after losing its vote would split the cluster.
        save(identity.founded());
      } catch (IOException e) {
        register.close();
        throw e;
      }
    }
  }

  NodeIdentity identity() {
    return identity;
  }

  /** Saves the map soon, unless a later one overtakes it. */
  void keep(ClusterMap map) {
    if (unsaved.getAndSet(map) == null) {
      thread.execute(() -> keepNow(requireNonNull(unsaved.getAndSet(null))));
    }
  }

  /** Tells {@code done}, on the files' thread, whether they are saved. */
  void keep(Map<Long, Long> stamps, Consumer<Boolean> done) {
    thread.execute(
        () -> {
          try {
            Stamps.write(disk, stamps);
            done.accept(true);
          } catch (IOException e) {
            LOG.debug("the older stamps stand, and are still true", e);
            done.accept(false);
          }
        });
  }

  RatisRegister register() {
    return register;
  }

  /** Stops Ratis. Nothing may call {@link #keep} from now on. */
  void close() throws IOException {
    CompletableFuture.runAsync(() -> {}, thread).join();
    thread.shutdown();
    register.close();
  }

  /** After {@link #close}, and the last sync of the journals. */
  void finish(boolean synced) throws IOException {
    try {
      save(identity.stopped(synced));
    } catch (IOException e) {
      LOG.warn(e.getMessage());
    }
    removeIfTemporary();
  }

  private void keepNow(ClusterMap map) {
    boolean recovered = map.generation() > identity.map().generation();
    try {
      save(identity.with(map));
      if (recovered) {
        register.close();
        register = openRegister(identity);
      } else {
        DamageRepair.finish(disk, identity);
      }
    } catch (IOException | RuntimeException e) {
      if (recovered) {
        context.onFailure().accept(e);
      } else {
        LOG.warn("the node goes on without saving its map: {}", e.getMessage());
      }
    }
  }

  private void save(NodeIdentity next) throws IOException {
    next.write(disk);
    identity = next;
  }

  private RatisRegister openRegister(NodeIdentity of) throws IOException {
    ClusterMap map = of.map();
    RatisRegister.Settings settings =
        new RatisRegister.Settings(
            disk.path(RAFT),
            map.id(),
            map.generation(),
            of.node(),
            context.minElectionTimeout(),
            Duration.ofNanos(ClockDrift.outwaitNs(context.lease().toNanos())));
    return of.stage() == NodeIdentity.Stage.FOUNDING
        ? RatisRegister.found(
            settings,
            transport,
            new Register.Value(map.version(), MapFormat.encode(map)),
            context.onFailure())
        : RatisRegister.open(settings, transport, context.onFailure());
  }

  private void removeIfTemporary() throws IOException {
    if (context.disk() == null) {
      disk.delete("");
    }
  }
}
