package io.batonkv.transport.shm;

import java.io.IOException;

/**
 * Makes files that a node can safely map and share with a client, which Java has no means to do.
 */
public interface SealedFiles {
  /**
   * Makes a zeroed file in memory, whose size nobody can change, and returns its descriptor. The
   * name only labels it in /proc.
   */
  int create(String name, int bytes) throws IOException;

  void close(int descriptor);
}
