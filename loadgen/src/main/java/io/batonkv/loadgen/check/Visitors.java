package io.batonkv.loadgen.check;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * New clients that connect while a wiped node starts. They have no map yet and list that node
 * first, so they are the likeliest to take its empty store for the cluster.
 */
final class Visitors {
  private static final double PERIOD_LEASES = 0.5;
  private static final int TIMEOUT_LEASES = 3;

  private final CheckSettings settings;
  private final CheckCluster cluster;
  private final CheckLoad load;
  private final CheckLog timeline;
  private int count;

  Visitors(CheckSettings settings, CheckCluster cluster, CheckLoad load, CheckLog timeline) {
    this.settings = settings;
    this.cluster = cluster;
    this.load = load;
    this.timeline = timeline;
  }

  /** Sends one after another, the last when the node is ready, and waits for all to leave. */
  void sendUntilReady(NodeProcess node) throws CheckFailure, IOException, InterruptedException {
    List<CompletableFuture<Void>> visits = new ArrayList<>();
    timeline.await(
        () -> {
          Thread.sleep(settings.leases(PERIOD_LEASES).toMillis());
          boolean ready = node.isReady();
          visits.add(send("new" + ++count, node));
          return ready;
        },
        () -> node + " is not ready.");
    timeline.await(
        () -> visits.stream().allMatch(CompletableFuture::isDone),
        () -> "a new client has outlasted its time-outs.");
  }

  /** Each has a thread, so that one who waits for a failover does not hold up the next. */
  private CompletableFuture<Void> send(String name, NodeProcess first) {
    BatonClient.Builder builder = cluster.client(first).timeout(settings.leases(TIMEOUT_LEASES));
    return CompletableFuture.runAsync(
        () -> visit(name, builder),
        visit -> {
          Thread thread = new Thread(visit, "baton-check-" + name);
          thread.setDaemon(true);
          thread.start();
        });
  }

  private void visit(String name, BatonClient.Builder builder) {
    try (RecordingClient caller = new RecordingClient(name, builder.connect(), timeline)) {
      load.visit(caller).join();
    } catch (UnavailableException e) {
      // A client that cannot connect during a fault has been told nothing wrong.
    } catch (RuntimeException e) {
      timeline.fail("No fault explains that the new client " + name + " threw " + e);
    }
  }
}
