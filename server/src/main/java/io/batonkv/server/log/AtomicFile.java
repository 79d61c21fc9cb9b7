package io.batonkv.server.log;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A file that takes its name only once it is whole and durable. Until then, closing deletes it. */
public final class AtomicFile implements Closeable {
  public static final String SUFFIX = ".tmp";

  private final Disk disk;
  private final String name;
  private final Disk.File file;

  public AtomicFile(Disk disk, String name) throws IOException {
    this.disk = disk;
    this.name = name;
    file = disk.create(name + SUFFIX);
  }

  /** Gives a file this content. A power loss leaves either that or what it had. */
  public static void replace(Disk disk, String name, byte[] content) throws IOException {
    try (AtomicFile draft = new AtomicFile(disk, name)) {
      draft.file.write(ByteBuffer.wrap(content), 0);
      draft.publish();
    }
  }

  public Disk.File file() {
    return file;
  }

  public void publish() throws IOException {
    // Orders the content before the rename.
    file.sync();
    disk.rename(name + SUFFIX, name);
    disk.syncNames();
  }

  @Override
  public void close() throws IOException {
    try (file) {
      disk.delete(name + SUFFIX);
    }
  }
}
