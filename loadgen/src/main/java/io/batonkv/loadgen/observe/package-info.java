/**
 * Instruments that show what scheduling does, from the senders' side: their turns, and the cache
 * misses that their traffic causes. Each belongs to one driver's loop, and is read once that driver
 * is done.
 */
@NullMarked
package io.batonkv.loadgen.observe;

import org.jspecify.annotations.NullMarked;
