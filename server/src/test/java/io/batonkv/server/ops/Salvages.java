package io.batonkv.server.ops;

import io.batonkv.server.log.Disk;
import java.io.IOException;

/** Salvage of a simulated directory, for the tests of other packages. */
public final class Salvages {
  private Salvages() {}

  /** The entries are read, and written nowhere. */
  public static Salvage.Outcome of(Disk disk) throws IOException {
    return Salvage.run(
        disk, entries -> entries.forEach((kind, key, value, version, expiry) -> {}), 0);
  }
}
