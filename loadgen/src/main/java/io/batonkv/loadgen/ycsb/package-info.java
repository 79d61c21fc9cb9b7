/**
 * Baton as a database of the Yahoo! Cloud Serving Benchmark, through the client's public API. It
 * runs on YCSB's threads, each of which has its own binding.
 */
@NullMarked
package io.batonkv.loadgen.ycsb;

import org.jspecify.annotations.NullMarked;
