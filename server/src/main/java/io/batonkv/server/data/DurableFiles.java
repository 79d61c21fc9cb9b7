package io.batonkv.server.data;

import static java.nio.file.StandardOpenOption.READ;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Changes to the file system that a power loss leaves either whole or undone. */
final class DurableFiles {
  interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  private DurableFiles() {}

  /** Where the next content of {@code file} is until it is whole. */
  static Path draftOf(Path file) {
    return file.resolveSibling(file.getFileName() + ".tmp");
  }

  static void replace(Path file, Content content) throws IOException {
    Path draft = draftOf(file);
    try {
      try (FileOutputStream raw = new FileOutputStream(draft.toFile())) {
        OutputStream out = new BufferedOutputStream(raw, 256 << 10);
        content.writeTo(out);
        out.flush();
        // Orders the content before the rename that publishes it.
        raw.getFD().sync();
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      syncParent(file);
    } catch (IOException e) {
      throw new IOException(
          "cannot write " + file + " (" + e.getMessage() + "); check its disk's space and access",
          e);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  static void createDirectories(Path directory) throws IOException {
    Path parent = directory.toAbsolutePath().getParent();
    if (parent != null && !Files.isDirectory(directory)) {
      createDirectories(parent);
      Files.createDirectories(directory);
      syncParent(directory);
    }
  }

  /** Makes the name of {@code path} durable. */
  private static void syncParent(Path path) throws IOException {
    try (FileChannel parent = FileChannel.open(path.toAbsolutePath().getParent(), READ)) {
      parent.force(true);
    }
  }
}
