/**
 * Runs trials of a node's settings, one after another on the caller's thread, and sees only their
 * results.
 */
@NullMarked
package io.batonkv.loadgen.tune;

import org.jspecify.annotations.NullMarked;
