package io.batonkv.loadgen.bench;

import static java.util.stream.Collectors.joining;

import io.batonkv.client.BatonClient;
import io.batonkv.loadgen.load.BlockingCaller;
import io.batonkv.loadgen.load.DriverCounts;
import io.batonkv.loadgen.load.DriverShare;
import io.batonkv.loadgen.load.Experiment;
import io.batonkv.transport.link.Endpoints;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One client of {@code --blocking}: a public client, and the thread that calls it. */
final class CallerThread implements AutoCloseable {
  private final BatonClient client;
  private final BlockingCaller caller;
  private final String name;

  /** Connects, on exactly that fabric. */
  CallerThread(
      RunSettings settings,
      List<InetSocketAddress> nodes,
      String fabric,
      Experiment experiment,
      DriverShare share) {
    BatonClient.Builder builder =
        BatonClient.builder()
            .nodes(nodes.stream().map(Endpoints::describe).collect(joining(",")))
            .fabric(fabric)
            .timeout(settings.timeout());
    settings.clientSettings().secretText().ifPresent(builder::secret);
    List<InetAddress> local = settings.clientSettings().rdmaAddresses();
    if (!local.isEmpty()) {
      builder.rdmaAddresses(local.stream().map(InetAddress::getHostAddress).collect(joining(",")));
    }
    client = builder.connect();
    caller = new BlockingCaller(client, experiment, share);
    name = "baton-caller-" + share.index();
  }

  CompletableFuture<DriverCounts> measure() {
    return CompletableFuture.supplyAsync(
        caller::run,
        work -> {
          Thread thread = new Thread(work, name);
          thread.setDaemon(true);
          thread.start();
        });
  }

  BlockingCaller caller() {
    return caller;
  }

  @Override
  public void close() {
    caller.stop();
    client.close();
  }
}
