package io.batonkv.loadgen.cli;

import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The files that a command was asked for. One of them may be {@code -}, which is stdout. */
final class Outputs {
  private static final Path STDOUT = Path.of("-");

  private record Output(String flag, Path file, Supplier<String> text) {}

  private final List<Output> outputs = new ArrayList<>();

  /** Checks the file now, so that a typing mistake does not cost a run's result. */
  Outputs add(String flag, @Nullable Path file, Supplier<String> text) {
    if (file == null) {
      return this;
    }
    for (Output other : outputs) {
      if (other.file().toAbsolutePath().normalize().equals(file.toAbsolutePath().normalize())) {
        throw new UsageException(
            other.flag() + " and " + flag + " both name " + file + ": give each its own file");
      }
    }
    if (!file.equals(STDOUT) && !isWritable(file)) {
      throw new UsageException(
          flag + ": cannot write " + file + ": name a file in a writable directory that exists");
    }
    outputs.add(new Output(flag, file, text));
    return this;
  }

  /** Brings the files up to date, apart from pipes and the like, which can be written only once. */
  void save() throws IOException {
    for (Output output : outputs) {
      if (isPlainFile(output.file())) {
        write(output);
      }
    }
  }

  static boolean isPlainFile(Path file) {
    return !file.equals(STDOUT) && (Files.notExists(file) || Files.isRegularFile(file));
  }

  /** Prints the table, unless a file has taken stdout, and writes every file. */
  void finish(PrintWriter out, String table) throws IOException {
    out.print(
        outputs.stream()
            .filter(output -> output.file().equals(STDOUT))
            .findFirst()
            .map(output -> output.text().get())
            .orElse(table));
    out.flush();
    for (Output output : outputs) {
      if (!output.file().equals(STDOUT)) {
        write(output);
      }
    }
  }

  private static boolean isWritable(Path file) {
    Path directory = file.toAbsolutePath().resolveSibling("");
    return Files.exists(file)
        ? Files.isWritable(file) && !Files.isDirectory(file)
        : Files.isWritable(directory) && Files.isDirectory(directory);
  }

  private static void write(Output output) throws IOException {
    try {
      Files.writeString(output.file(), output.text().get());
    } catch (IOException e) {
      throw new IOException("cannot write " + output.file() + ": " + UserFiles.reason(e), e);
    }
  }
}
