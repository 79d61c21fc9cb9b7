/**
 * A worker's log, in numbered segment files, and what every durable file is built from: a directory
 * whose calls a test can replace, a versioned header, and checksummed frames. The worker appends,
 * another thread syncs, and a starting node reads.
 */
@NullMarked
package io.batonkv.server.log;

import org.jspecify.annotations.NullMarked;
