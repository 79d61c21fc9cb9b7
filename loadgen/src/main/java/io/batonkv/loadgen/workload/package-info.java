/**
 * What a run asks for: the mix of operations, which keys they touch, and the bytes of keys and
 * values. No I/O after a workload file is read, and no clock. A key chooser belongs to one driver's
 * thread; everything else is immutable.
 */
@NullMarked
package io.batonkv.loadgen.workload;

import org.jspecify.annotations.NullMarked;
