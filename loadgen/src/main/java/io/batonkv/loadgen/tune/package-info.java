/**
 * Finds a node's settings for a workload, by Bayesian optimisation of a noisy function of many
 * settings, of which few matter. Trials run one after another on the caller's thread.
 */
@NullMarked
package io.batonkv.loadgen.tune;

import org.jspecify.annotations.NullMarked;
