/**
 * One worker's files, a snapshot and the log after it, and the work of keeping them: syncs, new
 * segments, snapshots and trimming while it serves, and reading them back at a start. Each class
 * says which thread runs it; the threads are handed in, so a test can run them all as one.
 */
@NullMarked
package io.batonkv.server.journal;

import org.jspecify.annotations.NullMarked;
