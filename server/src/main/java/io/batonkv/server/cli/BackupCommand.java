package io.batonkv.server.cli;

import io.batonkv.server.backup.Backup;
import io.batonkv.server.backup.Target;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;

@Command(
    name = "backup",
    description = {
      "Copy every entry to FILE, while the node serves.",
      "It holds every write acknowledged before it began, but is not one instant across keys."
    })
final class BackupCommand extends FileCommand {
  @Override
  String copy(Target target, Path file) throws IOException {
    return "backed up " + describe(Backup.take(target, file)) + " to " + file;
  }
}
