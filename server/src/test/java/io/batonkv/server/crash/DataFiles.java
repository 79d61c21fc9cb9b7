package io.batonkv.server.crash;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the names in a data directory show from outside the node, at one moment. */
public final class DataFiles {
  private static final Pattern NAME = Pattern.compile("journal-(\\d+)\\.(\\d+)\\.(.+)");

  private record File(Path path, int journal, long number, String kind) {}

  private final List<File> files;

  public DataFiles(Path data) throws IOException {
    try (Stream<Path> paths = Files.list(data)) {
      files = paths.sorted().flatMap(DataFiles::parse).toList();
    }
  }

  /** Whether a snapshot is being written, or what it replaces is yet to be deleted. */
  public boolean showSnapshot() {
    return ofKind("snapshot.tmp").findAny().isPresent()
        || ofKind("snapshot").anyMatch(this::hasOlderFile);
  }

  long journals() {
    return files.stream().map(File::journal).distinct().count();
  }

  /** By journal, and then oldest first. */
  List<Path> segments() {
    return ofKind("log").map(File::path).toList();
  }

  private boolean hasOlderFile(File than) {
    return files.stream()
        .anyMatch(file -> file.journal == than.journal && file.number < than.number);
  }

  private Stream<File> ofKind(String kind) {
    return files.stream().filter(file -> file.kind.equals(kind));
  }

  private static Stream<File> parse(Path path) {
    Matcher name = NAME.matcher(path.getFileName().toString());
    return name.matches()
        ? Stream.of(
            new File(
                path,
                Integer.parseInt(name.group(1)),
                Long.parseLong(name.group(2)),
                name.group(3)))
        : Stream.empty();
  }
}
