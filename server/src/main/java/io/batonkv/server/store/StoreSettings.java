package io.batonkv.server.store;

/**
 * What all of a node's stores have in common.
 *
 * @param maxData the node's limit, which a refused write is told
 */
public record StoreSettings(int workers, long maxData, long leaseNs, long epoch) {}
