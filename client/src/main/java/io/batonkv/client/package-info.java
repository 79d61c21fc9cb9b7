/**
 * Baton's Java client, and its only public API. Start at {@link io.batonkv.client.BatonClient}.
 *
 * <p>Callers' threads hand their calls to the client's one I/O thread, which owns the links.
 */
@NullMarked
package io.batonkv.client;

import org.jspecify.annotations.NullMarked;
