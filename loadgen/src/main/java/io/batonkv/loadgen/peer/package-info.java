/**
 * Drives the stores that Baton is compared with: Valkey or Redis, and memcached. A {@link
 * io.batonkv.loadgen.peer.PeerTarget} and its links belong to one loop thread, as sessions do, and
 * once its buffers have grown an operation allocates nothing.
 */
@NullMarked
package io.batonkv.loadgen.peer;

import org.jspecify.annotations.NullMarked;
