/**
 * Bayesian optimisation of a noisy function of many settings, of which few matter. It knows nothing
 * of Baton, and runs on its caller's thread.
 */
@NullMarked
package io.batonkv.loadgen.search;

import org.jspecify.annotations.NullMarked;
