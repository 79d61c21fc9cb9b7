package io.batonkv.server.cli;

import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTotals;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;

@Command(
    name = "backup",
    description = {
      "Copy every entry to FILE, or to stdout for -, while the node serves.",
      "It holds every write acknowledged before it began, but is not one instant across keys."
    })
final class BackupCommand extends FileCommand {
  @Override
  String copy(BackupTarget target, Path file) throws IOException {
    return "backed up " + describe(Backup.take(target, file)) + " to " + file;
  }

  @Override
  String stream(BackupTarget target) throws IOException {
    if (Stdout.isTerminal()) {
      throw new UsageException("a backup is not for a terminal: redirect stdout, or name a file");
    }
    Stdout out = new Stdout();
    try {
      BackupTotals totals = Backup.stream(target, out.stream());
      out.sync();
      return "backed up " + describe(totals) + " to stdout";
    } catch (IOException e) {
      throw new IOException("cannot back up to stdout: " + e.getMessage(), e);
    }
  }
}
