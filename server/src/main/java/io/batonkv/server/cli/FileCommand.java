package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTotals;
import io.batonkv.server.ops.Restore;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A subcommand that copies every entry between a node and a file, and prints one line. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
abstract class FileCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Parameters(paramLabel = "FILE")
  private Path file;

  @Mixin private ClientFlags flags;

  /** Returns the line that says what was done. */
  abstract String copy(BackupTarget target, Path file) throws IOException;

  /** As {@link #copy}, with stdin or stdout for the file. The line then goes to stderr. */
  abstract String stream(BackupTarget target) throws IOException;

  @Override
  public final Integer call() throws IOException {
    if (UserFiles.isStandardStream(file)) {
      spec.commandLine().getErr().println(stream(flags.target()));
      return ExitStatus.DONE;
    }
    try {
      spec.commandLine().getOut().println(Printable.text(copy(flags.target(), file)));
      return ExitStatus.DONE;
    } catch (FileSystemException e) {
      throw new IOException("cannot use " + file + ": " + UserFiles.reason(e), e);
    }
  }

  static String describe(BackupTotals totals) {
    return String.format(
        Locale.ROOT,
        "%,d %s (%s)",
        totals.entries(),
        totals.entries() == 1 ? "entry" : "entries",
        Sizes.format(totals.bytes()));
  }

  @Command(
      name = "backup",
      description = {
        "Copy every entry to FILE, or to stdout for -, while the node serves.",
        "It is the whole store at one moment, shortly before the command ends."
      })
  static final class ToFile extends FileCommand {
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

  @Command(
      name = "restore",
      description = {
        "Verify the backup in FILE, or on stdin for -, and then put its entries.",
        "Keys of the same name are overwritten, and all others are left."
      })
  static final class FromFile extends FileCommand {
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
}
