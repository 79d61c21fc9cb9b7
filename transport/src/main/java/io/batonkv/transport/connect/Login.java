package io.batonkv.transport.connect;

import org.jspecify.annotations.Nullable;

/**
 * A peer that has proved a secret, or that needed none.
 *
 * @param user empty unless the secret is a user's
 * @param verifier of that secret; null if the node has none
 * @param exposed whether its connection leaves loopback in the clear
 */
public record Login(
    String user, @Nullable SecretVerifier verifier, String address, boolean exposed) {
  /** Who it is, for the log. */
  @Override
  public String toString() {
    String who = verifier == null ? "a client with no secret" : "a holder of the nodes' secret";
    return (user.isEmpty() ? who : "user " + user) + " at " + address;
  }
}
