/**
 * Writes the read region: a bounded, write-through cache of the table that clients READ. Each
 * worker is the only writer of its own shards' buckets and of its own range of records.
 */
@NullMarked
package io.batonkv.server.region;

import org.jspecify.annotations.NullMarked;
