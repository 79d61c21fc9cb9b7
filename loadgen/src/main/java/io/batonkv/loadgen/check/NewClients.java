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
final class NewClients {
  private static final double PERIOD_LEASES = 0.5;
  private static final int TIMEOUT_LEASES = 3;

  private final CheckSettings settings;
  private final CheckCluster cluster;
  private final CheckLoad load;
  private final CheckLog checkLog;
  private int count;

  NewClients(CheckSettings settings, CheckCluster cluster, CheckLoad load, CheckLog checkLog) {
    this.settings = settings;
    this.cluster = cluster;
    this.load = load;
    this.checkLog = checkLog;
  }

  /** Starts one client after another, the last once the node is ready, and waits for all to end. */
  void startUntilReady(NodeProcess node) throws CheckFailure, IOException, InterruptedException {
    List<CompletableFuture<Void>> clients = new ArrayList<>();
    checkLog.await(
        () -> {
          Thread.sleep(settings.leases(PERIOD_LEASES).toMillis());
          boolean ready = node.isReady();
          clients.add(start("new" + ++count, node));
          return ready;
        },
        () -> node + " is not ready.");
    checkLog.await(
        () -> clients.stream().allMatch(CompletableFuture::isDone),
        () -> "a new client has outlasted its time-outs.");
  }

  /** Each client has a thread, so that one that waits for a failover does not hold up the next. */
  private CompletableFuture<Void> start(String name, NodeProcess first) {
    BatonClient.Builder builder = cluster.client(first).timeout(settings.leases(TIMEOUT_LEASES));
    return CompletableFuture.runAsync(
        () -> run(name, builder),
        task -> {
          Thread thread = new Thread(task, "baton-check-" + name);
          thread.setDaemon(true);
          thread.start();
        });
  }

  private void run(String name, BatonClient.Builder builder) {
    try (RecordingClient recorder = new RecordingClient(name, builder.connect(), checkLog)) {
      load.callOnce(recorder).join();
    } catch (UnavailableException e) {
      // A client that cannot connect during a fault has been told nothing wrong.
    } catch (RuntimeException e) {
      checkLog.fail("No fault explains that the new client " + name + " threw " + e);
    }
  }
}
