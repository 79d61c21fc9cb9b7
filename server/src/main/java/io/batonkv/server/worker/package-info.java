/**
 * The threads that serve. Each worker owns some shards and some links, and shares nothing with the
 * others but the queue through which a request for another's shard goes there and back.
 */
@NullMarked
package io.batonkv.server.worker;

import org.jspecify.annotations.NullMarked;
