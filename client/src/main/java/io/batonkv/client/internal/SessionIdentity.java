package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Loop;
import java.security.SecureRandom;

/**
 * What a session's writes are named from. A simulation makes its own, so that its runs repeat.
 *
 * @param id the first of the session's writers, which are consecutive and must be no other's
 * @param clockOriginNs the wall clock's time when the loop's was zero
 */
public record SessionIdentity(long id, long clockOriginNs) {
  private static final SecureRandom RANDOM = new SecureRandom();

  /** A random id, and this machine's clock. */
  public static SessionIdentity fresh(Loop loop) {
    return new SessionIdentity(
        RANDOM.nextLong(), MILLISECONDS.toNanos(System.currentTimeMillis()) - loop.nowNs());
  }
}
