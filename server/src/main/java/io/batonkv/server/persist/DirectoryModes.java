package io.batonkv.server.persist;

import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Closes a data directory that an earlier release or an operator left open to other users. */
final class DirectoryModes {
  private static final Logger LOG = LoggerFactory.getLogger(DirectoryModes.class);

  private static final String MODE = "unix:mode";
  private static final int GROUP_AND_OTHERS = 0b000_111_111;
  private static final int STICKY = 1 << 9;

  private DirectoryModes() {}

  /** Logs one line at most. A failure is only a warning, since the data can still be served. */
  static void narrow(Path directory) throws IOException {
    boolean narrowed = false;
    String failure = null;
    for (Path path : withOwnEntries(directory)) {
      try {
        narrowed |= narrowOne(path);
      } catch (IOException e) {
        failure = failure != null ? failure : path + ": " + UserFiles.reason(e);
      }
    }
    if (failure != null) {
      LOG.warn(
          "other users may be able to read the data, since the node cannot narrow the mode of {};"
              + " give it a --data-dir of its own with mode 0700",
          failure);
    } else if (narrowed) {
      LOG.info(
          "{} or its files were open to other users, and are now the owner's alone", directory);
    }
  }

  /** Hidden files and lost+found are not Baton's, and a link may lead anywhere. */
  private static List<Path> withOwnEntries(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      Stream<Path> own =
          entries
              .filter(entry -> !entry.getFileName().toString().matches("\\..*|lost\\+found"))
              .filter(entry -> !Files.isSymbolicLink(entry));
      return Stream.concat(Stream.of(directory), own).toList();
    }
  }

  private static boolean narrowOne(Path path) throws IOException {
    int mode = modeOf(path);
    if ((mode & GROUP_AND_OTHERS) == 0) {
      return false;
    }
    // A node that runs as root must not lock everyone else out of /tmp or /dev/shm.
    if ((mode & STICKY) != 0) {
      throw new FileSystemException(path.toString(), null, "its sticky bit says that it is shared");
    }
    Files.setAttribute(path, MODE, mode & ~GROUP_AND_OTHERS);
    if ((modeOf(path) & GROUP_AND_OTHERS) != 0) {
      throw new FileSystemException(path.toString(), null, "its file system ignored the change");
    }
    return true;
  }

  private static int modeOf(Path path) throws IOException {
    return (int) Files.getAttribute(path, MODE);
  }
}
