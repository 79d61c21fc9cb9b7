/**
 * The recent changes that one worker keeps for watches. Only the keys under a watched prefix have a
 * history, so other writes cost a look at their key and take no room from a watcher.
 *
 * <p>A history follows from its shard's log: a record there starts it, and each change that is
 * applied adds to it. So every copy of the shard has the same one, apart from how much of its start
 * each has dropped. It lies on the heap, and is copied in snapshots and merges as the table is. It
 * is used on the worker's thread.
 */
@NullMarked
package io.batonkv.server.history;

import org.jspecify.annotations.NullMarked;
