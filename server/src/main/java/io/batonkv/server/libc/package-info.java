/** The system calls that Java lacks, and the loading of the code that makes them. Thread-safe. */
@NullMarked
package io.batonkv.server.libc;

import org.jspecify.annotations.NullMarked;
