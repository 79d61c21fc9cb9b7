/**
 * A node's data directory: its lock, the state file, and for each worker a journal, which is a
 * snapshot and the log after it. This package takes snapshots and trims logs while the node serves,
 * and reads them back at a start. Every later version must read these formats.
 *
 * <p>Each class says which thread runs it. The threads are handed in, so a test can run them all as
 * one.
 */
@NullMarked
package io.batonkv.server.persist;

import org.jspecify.annotations.NullMarked;
