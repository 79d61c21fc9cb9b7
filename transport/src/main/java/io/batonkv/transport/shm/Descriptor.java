package io.batonkv.transport.shm;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * A file that a node has open. Through /proc, root and the node's own user can open it too, though
 * it has no name, provided that they see the node's process.
 */
record Descriptor(int process, int number) {
  /** No process has this id. */
  static final Descriptor NONE = new Descriptor(0, 0);

  private static final Pattern PATH = Pattern.compile("/proc/\\d+/fd/\\d+");

  /** This process's descriptor of the file with that random name. {@link #NONE} without /proc. */
  static Descriptor find(String name) {
    try (DirectoryStream<Path> open = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
      int process = Integer.parseInt(Files.readSymbolicLink(Path.of("/proc/self")).toString());
      for (Path each : open) {
        Descriptor found = new Descriptor(process, Integer.parseInt(each.getFileName().toString()));
        if (found.leadsTo(name)) {
          return found;
        }
      }
      return NONE;
    } catch (IOException e) {
      return NONE;
    }
  }

  static boolean isPath(Path path) {
    return PATH.matcher(path.toString()).matches();
  }

  Path path() {
    return Path.of("/proc/" + process + "/fd/" + number);
  }

  /** Another descriptor of the same process. */
  Descriptor sibling(int other) {
    return new Descriptor(process, other);
  }

  /** Whether this process may follow it, and would come to the file with that random name. */
  boolean leadsTo(String name) {
    try {
      return Files.readSymbolicLink(path()).toString().contains(name);
    } catch (IOException e) {
      return false;
    }
  }
}
