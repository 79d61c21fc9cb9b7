package io.batonkv.client.internal;

import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.Sender;
import java.time.Duration;

/**
 * How a session behaves.
 *
 * @param timeout from a call's submission to its deadline
 * @param rememberedPlaces how many records' places to remember, at 16 bytes each; a power of two
 * @param gates normally the client's {@link Sender}
 */
public record SessionSettings(Duration timeout, int rememberedPlaces, Gate.Factory gates) {
  public SessionSettings {
    if (Integer.bitCount(rememberedPlaces) != 1) {
      throw new IllegalArgumentException(rememberedPlaces + " is not a power of two");
    }
  }
}
