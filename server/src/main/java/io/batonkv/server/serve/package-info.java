/**
 * A running node. {@link io.batonkv.server.serve.Node} starts and stops the parts, on the caller's
 * thread, in the order that keeps data and leases safe.
 *
 * <p>Each worker thread owns some shards and some links. A request for another worker's shard goes
 * there and back through a queue; beyond that, workers share only the node's limits and its rails.
 * The admin port has threads of its own, which only read what the others publish. Settings are
 * immutable.
 */
@NullMarked
package io.batonkv.server.serve;

import org.jspecify.annotations.NullMarked;
