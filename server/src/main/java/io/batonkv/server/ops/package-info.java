/**
 * What an operator does from outside a node: status and removal, backup and restore, and the
 * doctor. Each blocks its caller, and has a loop thread for its links. The doctor runs each check
 * on a thread of its own, so that one which is stuck in a driver can be left behind.
 */
@NullMarked
package io.batonkv.server.ops;

import org.jspecify.annotations.NullMarked;
