/**
 * The admin port: a node's metrics, health and readiness over HTTP. It has threads of its own,
 * which only read what the node's threads publish, and never wait for them.
 */
@NullMarked
package io.batonkv.server.monitor;

import org.jspecify.annotations.NullMarked;
