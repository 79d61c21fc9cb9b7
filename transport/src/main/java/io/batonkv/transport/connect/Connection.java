package io.batonkv.transport.connect;

import io.batonkv.transport.fabric.Link;
import java.nio.ByteBuffer;

/**
 * A new link, not yet started.
 *
 * @param greeting what the node tells every client, opaque to the transport
 */
public record Connection(Link link, Route route, ByteBuffer greeting) {}
