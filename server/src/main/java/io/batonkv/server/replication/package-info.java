/**
 * Keeps the copies of one worker's shards in step, as the map says. It runs on that worker's loop,
 * with no I/O of its own, and asks the control plane for every change of role.
 *
 * <p>A shard has N voting copies, and a write needs W of them. These invariants keep every
 * acknowledged write:
 *
 * <ol>
 *   <li><b>Commit.</b> A record is committed when W voting copies have logged it, and also a record
 *       of the primary's own epoch at or after it. No copy applies a record before that.
 *   <li><b>Promotion.</b> A new primary has N - W + 1 trusted voting copies sync a fence, or else
 *       all N. One of them has every committed record, and no earlier primary can commit again. The
 *       primary goes on only if none has a higher (epoch, index) than its own.
 *   <li><b>Cut.</b> A backup drops only records that a promoted primary does not have.
 *   <li><b>Change.</b> A primary accepts the next voting set once a quorum of that set has all that
 *       is committed. From before it says so until the map shows the outcome, a commit needs a
 *       quorum of both sets.
 *   <li><b>Merge.</b> A copy is merged into only if it lacks a committed record, so its position
 *       cannot win a promotion. It keeps that position, and an entry for each key, until the end.
 * </ol>
 */
@NullMarked
package io.batonkv.server.replication;

import org.jspecify.annotations.NullMarked;
