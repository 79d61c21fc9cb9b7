package io.batonkv.transport.connect;

import io.batonkv.transport.link.Link;
import java.nio.ByteBuffer;

/**
 * A new link, not yet started.
 *
 * @param greeting what the node tells every client, opaque to the transport
 * @param rails a mask of the node's rails that are up, or 0 on a fabric that has none
 */
public record Connection(Link link, Route route, ByteBuffer greeting, int rails) {
  public Connection(Link link, Route route, ByteBuffer greeting) {
    this(link, route, greeting, 0);
  }
}
