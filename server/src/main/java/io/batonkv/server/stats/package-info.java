/**
 * What a node measures of its own work: histograms of times, a slow log, and what each client
 * costs. Workers write these with no lock and no allocation, and any thread may read them.
 */
@NullMarked
package io.batonkv.server.stats;

import org.jspecify.annotations.NullMarked;
