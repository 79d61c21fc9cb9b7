/**
 * The {@code baton-loadgen} command: its flags, their defaults, and where results are written. Runs
 * on the main thread.
 */
@NullMarked
package io.batonkv.loadgen.cli;

import org.jspecify.annotations.NullMarked;
