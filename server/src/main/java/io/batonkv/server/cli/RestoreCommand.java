package io.batonkv.server.cli;

import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTotals;
import io.batonkv.server.ops.Restore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import picocli.CommandLine.Command;

@Command(
    name = "restore",
    description = {
      "Verify the backup in FILE, or on stdin for -, and then put its entries.",
      "Keys of the same name are overwritten, and all others are left."
    })
final class RestoreCommand extends FileCommand {
  @Override
  String copy(BackupTarget target, Path file) throws IOException {
    return report(Restore.run(target, file), file);
  }

  @Override
  String stream(BackupTarget target) throws IOException {
    Path name = Path.of("stdin");
    return report(Restore.run(target, name, System.in), name);
  }

  private static String report(BackupTotals totals, Path file) {
    return String.format(
        Locale.ROOT,
        "restored %s from %s; %,d had expired",
        describe(totals),
        file,
        totals.expired());
  }
}
