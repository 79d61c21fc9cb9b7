package io.batonkv.server.backup;

/**
 * What a backup or a restore copied.
 *
 * @param bytes of keys and values
 * @param expired entries that a restore left out
 */
public record Totals(long entries, long bytes, long expired) {}
