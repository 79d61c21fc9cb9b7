/**
 * Keeps the copies of one worker's shards in step, as the map says. A primary streams its log to
 * its backups, and commits a change when all that are in sync have it. It runs on that worker's
 * loop, with no I/O of its own, and asks the control plane for every change of role.
 */
@NullMarked
package io.batonkv.server.replication;

import org.jspecify.annotations.NullMarked;
