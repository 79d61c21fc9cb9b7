/**
 * Makes a node a member, and keeps the cluster's map. Every node's agent sends heartbeats to the
 * node that Ratis has made leader, whose controller gives leases, finds failures, and plans each
 * next map.
 *
 * <p>All of it runs on the control loop, over links that use the node's one port and its secret.
 * The agent, the controller and the planners do no I/O of their own, so the simulator runs them
 * unchanged. One more thread writes the member's files, and finding the cluster blocks the thread
 * that starts the node.
 */
@NullMarked
package io.batonkv.server.cluster;

import org.jspecify.annotations.NullMarked;
