/**
 * Makes a node a member: it joins the control plane, Ratis and the workers' replication to real
 * threads, links and files. The control plane has one loop thread, and one more for its disk.
 */
@NullMarked
package io.batonkv.server.cluster;

import org.jspecify.annotations.NullMarked;
