package io.batonkv.server.cli;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import io.batonkv.server.ops.Flaw;
import io.batonkv.server.ops.Salvage;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "salvage",
    description = {
      "Save all that still verifies in a stopped node's data directory to FILE, for baton restore.",
      "It changes nothing in the directory, and says what it could not save."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class SalvageCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = "--data-dir",
      required = true,
      paramLabel = "DIR",
      description = "The node's data directory.")
  private Path directory;

  @Parameters(paramLabel = "FILE")
  private Path file;

  @Override
  public Integer call() throws IOException {
    if (UserFiles.isStandardStream(file)) {
      throw new UsageException("salvage prints its report on stdout, so FILE must name a file");
    }
    try {
      Salvage.Outcome outcome = Salvage.run(directory, file, System.currentTimeMillis());
      report(outcome);
      listKeys(outcome.flaws());
      return ExitStatus.DONE;
    } catch (FileSystemException e) {
      throw new IOException("cannot use " + e.getFile() + ": " + UserFiles.reason(e), e);
    }
  }

  /** They are not printed: where a key's length is damaged, it runs on into the value. */
  private void listKeys(List<Flaw> flaws) throws IOException {
    List<String> keys =
        flaws.stream().flatMap(flaw -> flaw.keys().stream()).map(Printable::bytes).toList();
    if (!keys.isEmpty()) {
      Path list = Files.createTempFile(file.toAbsolutePath().getParent(), "damaged-keys-", ".txt");
      Files.write(list, keys);
      spec.commandLine()
          .getOut()
          .println(
              "The keys that the damaged bytes seem to name are in "
                  + Printable.text(list.toString()));
    }
  }

  private void report(Salvage.Outcome outcome) {
    PrintWriter out = spec.commandLine().getOut();
    boolean whole = true;
    for (Flaw flaw : outcome.flaws()) {
      String label =
          switch (flaw.harm()) {
            case NONE -> "passed over: ";
            case TORN -> "not saved, perhaps a write that a crash cut short: ";
            case LOSS -> "not saved: ";
          };
      out.println(label + Printable.text(flaw.problem()));

      whole &= flaw.harm() == Flaw.Harm.NONE;
    }
    out.printf(
        Locale.ROOT,
        "saved %s to %s, and left out %,d that had expired%n",
        FileCommand.describe(outcome.totals()),
        Printable.text(file.toString()),
        outcome.totals().expired());
    out.println(
        whole
            ? "No record of a key was found damaged or missing."
            : "A key that was written or deleted in what was not saved may be missing, have an older value, or be back though it was deleted.");
    if (outcome.member()) {
      out.printf(
          Locale.ROOT,
          "This is the directory of a cluster's member, so it holds only the shards that the member had: keys of %d of the %d.%s"
              + " It may lack later writes, and hold some that were never acknowledged.%n",
          outcome.shards(),
          Shards.COUNT,
          outcome.partialShards() == 0
              ? ""
              : " It had only a part of " + outcome.partialShards() + ".");
    }
  }
}
