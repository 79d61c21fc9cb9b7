/**
 * Owns a node's data directory: its lock, the record of how the last node stopped, and the snapshot
 * that carries the entries across a clean stop. Every later version must read these formats.
 *
 * <p>Runs on the thread that starts or stops the node, never on a worker.
 */
@NullMarked
package io.batonkv.server.data;

import org.jspecify.annotations.NullMarked;
