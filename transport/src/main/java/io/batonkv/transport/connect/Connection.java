package io.batonkv.transport.connect;

import io.batonkv.transport.link.Link;
import java.nio.ByteBuffer;

/**
 * A new link, not yet started.
 *
 * @param greeting what the node tells every client, opaque to the transport
 * @param rails a mask of the node's rails that are up, or 0 on a fabric that has none
 * @param fallback whether it is on tcp only because rdma, which both ends wanted, did not work
 */
public record Connection(Link link, Route route, ByteBuffer greeting, int rails, boolean fallback) {
  public Connection(Link link, Route route, ByteBuffer greeting, int rails) {
    this(link, route, greeting, rails, false);
  }

  public Connection(Link link, Route route, ByteBuffer greeting) {
    this(link, route, greeting, 0);
  }
}
