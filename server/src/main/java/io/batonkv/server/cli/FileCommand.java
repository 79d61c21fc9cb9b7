package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.Sizes;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTotals;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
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
}
