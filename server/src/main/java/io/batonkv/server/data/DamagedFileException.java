package io.batonkv.server.data;

import java.io.IOException;
import java.nio.file.Path;

/** A file's bytes are not the ones that a node wrote. */
final class DamagedFileException extends IOException {
  private static final long serialVersionUID = 1;

  DamagedFileException(Path file, long offset, String problem) {
    super(
        file
            + " is damaged at offset "
            + offset
            + ": "
            + problem
            + "; restore the data directory from a copy, or move it away to start empty");
  }
}
