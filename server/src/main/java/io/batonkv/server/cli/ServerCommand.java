package io.batonkv.server.cli;

import com.codahale.metrics.jmx.JmxReporter;
import io.batonkv.server.cluster.OlderCopyException;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "server",
    description = {
      "Run a node until SIGTERM or Ctrl-C.",
      "A flag beats its variable, such as BATON_MAX_DATA, which beats --config. Size units are"
          + " powers of 1024."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class ServerCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Override
  public Integer call() {
    NodeSettings settings = ServerFlags.settings(spec);
    StopSignal stop = new StopSignal();
    int status = ExitStatus.COULD_NOT;
    try {
      boolean first = true;
      while (!serve(settings, stop.received(), first)) {
        first = false;
      }
      status = ExitStatus.DONE;
    } catch (InterruptedIOException stoppedWhileStarting) {
      LoggerFactory.getLogger(Node.class).info(stoppedWhileStarting.getMessage());
      status = ExitStatus.DONE;
    } catch (IOException | RuntimeException e) {
      // Reported here, because after a signal the process ends as soon as it has a status.
      status = Commands.failed(e, spec.commandLine());
    } finally {
      stop.finish(status);
    }
    return status;
  }

  /** Returns false if the node is to start again, since only a start can repair its directory. */
  private boolean serve(NodeSettings settings, CompletableFuture<?> stop, boolean first)
      throws IOException {
    Logger log = LoggerFactory.getLogger(Node.class);
    try (Node node = Node.start(settings, stop);
        JmxReporter jmx = JmxReporter.forRegistry(node.metrics()).inDomain("io.batonkv").build()) {
      jmx.start();
      if (settings.fabrics().isEmpty()) {
        node.excuses().forEach((fabric, why) -> log.info("{} is not offered: {}", fabric, why));
      }
      Path dataDir = settings.dataDir();
      if (dataDir == null) {
        log.warn("with --in-memory, this node's data ends with its process");
      } else {
        log.info(
            "the data is kept in {}, with --fsync {}",
            dataDir.toAbsolutePath().normalize(),
            settings.textOf(Settings.FSYNC));
      }
      String inTls = settings.encryptsPorts() ? ", in TLS" : "";
      node.adminPort()
          .ifPresent(
              port -> log.info("/metrics, /health and /ready are on port {}{}", port, inTls));
      node.respPort()
          .ifPresent(port -> log.info("the Redis protocol is on port {}{}", port, inTls));
      String fabrics = String.join(",", node.fabrics());
      if (first) {
        spec.commandLine()
            .getOut()
            .println("baton ready on " + numeric(node.address()) + " with " + fabrics);
      }
      Object end = CompletableFuture.anyOf(node.failure(), node.removed(), stop).join();
      if (end instanceof OlderCopyException older) {
        log.warn("starting again, since {}", older.getMessage());
        return false;
      } else if (end instanceof Throwable failure) {
        throw new IOException(
            "the node stopped: "
                + (failure instanceof IOException ? failure.getMessage() : failure),
            failure);
      }
      log.info("stopping");
      return true;
    }
  }

  /** A name may resolve to another address for a client than the one that was bound. */
  private static String numeric(InetSocketAddress address) {
    return Endpoints.describe(
        InetSocketAddress.createUnresolved(
            address.getAddress().getHostAddress(), address.getPort()));
  }
}
