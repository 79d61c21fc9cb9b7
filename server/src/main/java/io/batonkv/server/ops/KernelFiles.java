package io.batonkv.server.ops;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads what the kernel publishes under a root, which is {@code /} outside tests. */
record KernelFiles(Path root) {
  Path resolve(String path) {
    return root.resolve(path);
  }

  /** Empty if it cannot be read, as an unused GID's attributes cannot. */
  static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** In order, numbers too. Empty if there is no such directory. */
  static List<Path> list(Path directory) {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries
          .sorted(
              Comparator.comparingInt((Path entry) -> entry.toString().length())
                  .thenComparing(Comparator.naturalOrder()))
          .toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  /** The word that follows a label in one of this process's files. */
  Optional<String> field(String file, String label) {
    Matcher line =
        Pattern.compile("(?m)^" + label + "\\s+(\\S+)").matcher(read(resolve("proc/self/" + file)));
    return line.find() ? Optional.of(line.group(1)) : Optional.empty();
  }
}
