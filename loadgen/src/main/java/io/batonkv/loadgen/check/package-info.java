/**
 * {@code baton-loadgen check}: a cluster of real processes, clients that record what they see, and
 * faults. The caller's thread does the faults. One more drives every client and judges each key.
 */
@NullMarked
package io.batonkv.loadgen.check;

import org.jspecify.annotations.NullMarked;
