package io.batonkv.server.ops;

/**
 * What a backup or a restore copied.
 *
 * @param bytes of keys and values
 * @param expired entries that a restore left out
 */
public record BackupTotals(long entries, long bytes, long expired) {}
