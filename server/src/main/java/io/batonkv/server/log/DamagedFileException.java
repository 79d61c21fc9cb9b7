package io.batonkv.server.log;

import java.io.IOException;
import java.nio.file.Path;

/** A file's bytes are not the ones that Baton wrote. */
public final class DamagedFileException extends IOException {
  private static final long serialVersionUID = 1;

  public DamagedFileException(Path file, long offset, String problem) {
    super(file + " is damaged at offset " + offset + ": " + problem);
  }

  /** A file that other files speak of is not there. */
  public DamagedFileException(Path missing) {
    super(missing + " is missing, though a node wrote it");
  }
}
