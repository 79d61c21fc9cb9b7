package io.batonkv.server.engine;

import java.util.function.LongSupplier;

/** What all of a node's stores have in common. The clock is the wall clock, for expiry. */
public record StoreSettings(int workers, Capacity capacity, long leaseNs, LongSupplier clockMs) {}
