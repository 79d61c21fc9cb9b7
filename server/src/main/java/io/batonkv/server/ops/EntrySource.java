package io.batonkv.server.ops;

import java.io.IOException;

/** All of a node's entries, in any order. */
@FunctionalInterface
public interface EntrySource {
  void forEach(EntrySink sink) throws IOException;
}
