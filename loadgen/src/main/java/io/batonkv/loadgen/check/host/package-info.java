/**
 * The hosts of a check, their network and disks, and the processes on them. Each host is a thread;
 * the rest runs on the caller's.
 */
@NullMarked
package io.batonkv.loadgen.check.host;

import org.jspecify.annotations.NullMarked;
