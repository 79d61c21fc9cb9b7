package io.batonkv.server.engine;

/** What a node does with a write that would take it past {@code --max-data}. */
public enum WhenFull {
  REFUSE,
  EVICT
}
