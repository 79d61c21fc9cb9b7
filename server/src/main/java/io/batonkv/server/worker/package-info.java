/**
 * The threads that serve. Each worker owns some shards and some links. A request for another's
 * shard goes there and back through a queue; beyond that, workers share only the node's limits and
 * its rails.
 */
@NullMarked
package io.batonkv.server.worker;

import org.jspecify.annotations.NullMarked;
