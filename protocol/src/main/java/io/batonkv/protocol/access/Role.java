package io.batonkv.protocol.access;

import java.util.Locale;

/** Each may do all that the one before it may. Their order is their code. */
public enum Role {
  READ,
  WRITE,
  /** May also change the cluster and its users. */
  ADMIN;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
