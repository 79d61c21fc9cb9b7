/**
 * A node's data directory as a whole: its lock, the state file that says which journals hold the
 * data, and the way from whatever a start finds there to one journal for each worker. Every later
 * version must read these formats.
 *
 * <p>Runs on the threads that start or stop the node, never on a worker.
 */
@NullMarked
package io.batonkv.server.data;

import org.jspecify.annotations.NullMarked;
