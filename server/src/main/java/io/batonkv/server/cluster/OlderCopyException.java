package io.batonkv.server.cluster;

import java.io.IOException;
import java.nio.file.Path;

/** A member's directory has gone back in time, as its peers' {@link Stamps} show. */
public final class OlderCopyException extends IOException {
  private static final long serialVersionUID = 1;

  OlderCopyException(Path directory) {
    super(directory + " has gone back in time: another member has seen a later state of it");
  }
}
