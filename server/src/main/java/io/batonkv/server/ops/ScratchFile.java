package io.batonkv.server.ops;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.server.config.UserFiles;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Temporary files with no name, which no kind of failure can leave behind. */
final class ScratchFile {
  private static final int BUFFER_BYTES = 256 << 10;

  private ScratchFile() {}

  static Path defaultPlace() {
    return Path.of(System.getProperty("java.io.tmpdir"));
  }

  static FileChannel open(Path place) throws IOException {
    try {
      // On Linux this option removes the name at once.
      return FileChannel.open(
          Files.createTempFile(place, "baton-", ".tmp"), READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw failure(place, e);
    }
  }

  static IOException failure(Path place, IOException cause) {
    return new IOException(
        "cannot write a temporary file in " + place + ": " + UserFiles.reason(cause), cause);
  }

  static OutputStream writing(FileChannel file) {
    return new BufferedOutputStream(Channels.newOutputStream(file), BUFFER_BYTES);
  }

  static InputStream readingFromStart(FileChannel file) throws IOException {
    return new BufferedInputStream(Channels.newInputStream(file.position(0)), BUFFER_BYTES);
  }
}
