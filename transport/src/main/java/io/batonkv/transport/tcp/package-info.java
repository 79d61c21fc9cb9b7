/**
 * The fabric that works anywhere: the handshake's own socket, carrying length-prefixed messages. It
 * has no one-sided operations. Each link runs on the loop thread that owns it.
 */
@NullMarked
package io.batonkv.transport.tcp;

import org.jspecify.annotations.NullMarked;
