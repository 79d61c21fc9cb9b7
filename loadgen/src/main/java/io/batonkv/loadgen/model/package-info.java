/**
 * The {@code model} fabric: a seeded discrete-event simulation of NICs with finite caches of queue
 * pairs, under the production workers, store, channels and sessions. Everything runs on the
 * caller's thread, on one loop whose clock is virtual. Start from {@link
 * io.batonkv.loadgen.model.Model}.
 *
 * <p>The instruments that record turns and cache misses are here too. Each belongs to one driver's
 * loop, real or modelled, and is read once that driver is done.
 */
@NullMarked
package io.batonkv.loadgen.model;

import org.jspecify.annotations.NullMarked;
