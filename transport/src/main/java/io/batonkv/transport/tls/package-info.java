/**
 * TLS 1.3 by the JDK's engine, on sockets that do not block. Records are sealed and opened on the
 * loop that owns the socket. A handshake's public-key arithmetic takes a millisecond or two, and so
 * runs on threads of its own.
 */
@NullMarked
package io.batonkv.transport.tls;

import org.jspecify.annotations.NullMarked;
