/**
 * A cluster on one thread, in virtual time, with every choice drawn from a seed. Control planes,
 * workers, stores, journals and sessions are the product's own; threads, clocks, disks, the network
 * and Ratis are simulated. {@code ClusterScenario} is where to begin.
 */
package io.batonkv.server.simulation.cluster;
