package io.batonkv.server.engine;

/** Opens an {@link ServingState}'s verdict to the simulation. */
public final class Authorities {
  private Authorities() {}

  public static boolean serves(Store store, int shard) {
    return store.servingState().serves(shard);
  }
}
