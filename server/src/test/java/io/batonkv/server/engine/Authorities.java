package io.batonkv.server.engine;

import io.batonkv.server.log.KeyChange;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Opens what a {@link Store} keeps to itself to the simulations. */
public final class Authorities {
  private Authorities() {}

  /** The changes that have been decided, and that the log has yet to be given, in order. */
  public static List<KeyChange> toAppend(Store store) {
    return Stream.iterate(store.pipeline.toAppend.first, Objects::nonNull, write -> write.next)
        .filter(write -> write.record instanceof KeyChange)
        .map(write -> write.change)
        .toList();
  }

  public static boolean serves(Store store, int shard) {
    return store.servingState().serves(shard);
  }
}
