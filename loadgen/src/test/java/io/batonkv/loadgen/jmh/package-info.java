/**
 * Microbenchmarks, which {@code scripts/benchmark jmh} generates a harness for and runs. It also
 * removes their temporary files.
 */
package io.batonkv.loadgen.jmh;
