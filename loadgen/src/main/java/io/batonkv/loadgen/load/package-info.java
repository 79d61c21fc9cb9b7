/**
 * Puts a workload on Baton, or on a store that it is compared with, and counts what happens. A
 * {@link io.batonkv.loadgen.load.LoadDriver} and all that it owns run on one loop, and know time
 * only through it, so they run the same in virtual time. Drivers share only an {@link
 * io.batonkv.loadgen.load.Experiment}, which takes no locks. A {@link
 * io.batonkv.loadgen.load.BlockingCaller} takes the place of a driver, on a thread of its own. Once
 * the pools have grown, an operation allocates nothing.
 */
@NullMarked
package io.batonkv.loadgen.load;

import org.jspecify.annotations.NullMarked;
