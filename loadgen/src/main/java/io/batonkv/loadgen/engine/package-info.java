/**
 * Puts load on a {@link io.batonkv.loadgen.engine.Target} and counts what happens. A {@link
 * io.batonkv.loadgen.engine.Driver} and all that it owns run on one loop, and know time only
 * through it, so they run the same in virtual time. Drivers share only an {@link
 * io.batonkv.loadgen.engine.Experiment}, which takes no locks. A {@link
 * io.batonkv.loadgen.engine.BlockingCaller} takes the place of a driver, on a thread of its own.
 * Once the pools have grown, an operation allocates nothing.
 */
@NullMarked
package io.batonkv.loadgen.engine;

import org.jspecify.annotations.NullMarked;
