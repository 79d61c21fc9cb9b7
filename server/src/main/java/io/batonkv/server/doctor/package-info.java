/**
 * {@code baton doctor}: whether this host, as this user, can run a node. Each check runs on a
 * thread of its own, so that one which is stuck in a driver can be left behind.
 */
@NullMarked
package io.batonkv.server.doctor;

import org.jspecify.annotations.NullMarked;
