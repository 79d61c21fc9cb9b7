package io.batonkv.server.ops;

import java.io.IOException;

/** All of a backup's records. */
@FunctionalInterface
public interface EntrySource {
  void forEach(EntrySink sink) throws IOException;
}
