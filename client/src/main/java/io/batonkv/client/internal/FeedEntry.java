package io.batonkv.client.internal;

import io.batonkv.protocol.wire.ChangePage;

/**
 * An entry of a {@link ChangePage}, copied out of it.
 *
 * @param expiresAtMs by the wall clock, or zero for never
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record FeedEntry(
    ChangePage.Kind kind,
    int shard,
    long position,
    byte[] key,
    byte[] value,
    long version,
    long expiresAtMs) {}
