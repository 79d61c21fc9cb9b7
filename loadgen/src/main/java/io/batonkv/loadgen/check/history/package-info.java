/**
 * What clients asked of one key and were told, and whether any order of it makes sense. No I/O and
 * no threads.
 */
@NullMarked
package io.batonkv.loadgen.check.history;

import org.jspecify.annotations.NullMarked;
