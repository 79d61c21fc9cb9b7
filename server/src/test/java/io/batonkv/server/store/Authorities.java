package io.batonkv.server.store;

/** Opens an {@link Authority}'s verdict to the simulation. */
public final class Authorities {
  private Authorities() {}

  public static boolean serves(Store store, int shard) {
    return store.authority().serves(shard);
  }
}
