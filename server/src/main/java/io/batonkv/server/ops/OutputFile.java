package io.batonkv.server.ops;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * A file that takes the user's name for it only once it is whole and on the disk. Until then it has
 * a unique temporary name, so that two backups to one name cannot mix.
 */
final class OutputFile implements Closeable {
  private final Path file;
  private final Path draft;
  private final FileChannel channel;
  private final OutputStream out;

  OutputFile(Path name) throws IOException {
    // A rename would replace a link or a device, rather than write to it.
    file =
        Files.exists(name, LinkOption.NOFOLLOW_LINKS)
            ? EntryFile.regular(name).toRealPath()
            : name.toAbsolutePath();
    draft = Files.createTempFile(file.getParent(), "baton-backup-", ".tmp");
    draft.toFile().deleteOnExit();
    channel = FileChannel.open(draft, WRITE);
    out = new BufferedOutputStream(Channels.newOutputStream(channel), 256 << 10);
  }

  Path directory() {
    return draft.resolveSibling("");
  }

  OutputStream out() {
    return out;
  }

  void publish() throws IOException {
    out.flush();
    // Orders the content before the rename that publishes it.
    channel.force(true);
    // Opened first, so that a directory which cannot be read keeps its older file.
    try (FileChannel parent = FileChannel.open(file.getParent(), READ)) {
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      parent.force(true);
    }
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      Files.deleteIfExists(draft);
    }
  }
}
