/**
 * Baton's Java client, and its only public API. Start at {@link io.batonkv.client.BatonClient}.
 *
 * <p>Callers' threads hand their calls to the client's one I/O thread, which owns the links and
 * never runs the application's code. Futures complete in a pool of other threads.
 */
@NullMarked
package io.batonkv.client;

import org.jspecify.annotations.NullMarked;
