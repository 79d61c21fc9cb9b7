/**
 * A worker's log: the changes to its shards, in numbered segment files. The worker appends, another
 * thread syncs, and a starting node reads. It knows nothing of tables or snapshots.
 */
@NullMarked
package io.batonkv.server.log;

import org.jspecify.annotations.NullMarked;
