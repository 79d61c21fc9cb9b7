package io.batonkv.server.cli;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.persist.DirectoryLock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "recover",
    description = {
      "When most voters are gone for good, make one stopped member the only voter.",
      "Run it on one node only, and never start the lost ones again."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the field.
final class RecoverCommand implements Callable<Integer> {
  @Option(
      names = "--data-dir",
      paramLabel = "DIR",
      required = true,
      description = "The survivor's.")
  private Path dataDir;

  @Override
  public Integer call() throws IOException {
    if (!Files.isDirectory(dataDir)) {
      throw new UsageException("--data-dir: " + dataDir + " is not a directory");
    }
    try (DirectoryLock lock = DirectoryLock.acquire(dataDir)) {
      ClusterMap map = NodeIdentity.recover(lock.disk());
      Stdout out = new Stdout();
      out.line(
          "this node is now the one voter of cluster %s; start it and the other survivors, then remove each lost node with --force"
              .formatted(Member.nameOf(map.id())));
      out.flush();
      return ExitStatus.DONE;
    }
  }
}
