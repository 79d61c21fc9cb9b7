package io.batonkv.server.engine;

import io.batonkv.server.time.ExpiryClock;
import java.util.function.LongSupplier;

/** What all of a node's stores have in common. */
public record StoreSettings(int workers, Capacity capacity, long leaseNs, ExpiryClock clock) {
  LongSupplier clockMs() {
    return clock::nowMs;
  }
}
