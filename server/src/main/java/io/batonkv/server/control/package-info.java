/**
 * The control plane. Every node's agent sends heartbeats to the one that Ratis has made leader,
 * whose controller gives leases, finds failures, and plans each next map. Ratis commits the maps.
 *
 * <p>All of it runs on one loop, with no I/O of its own.
 */
@NullMarked
package io.batonkv.server.control;

import org.jspecify.annotations.NullMarked;
