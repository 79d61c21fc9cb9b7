package io.batonkv.transport.connect;

import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.loop.LoopThread;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * What a node offers to the clients that authenticate.
 *
 * @param fabrics those on offer
 * @param excuses by name, why a fabric is not on offer; clients pass these on to their users
 * @param greeting what every client is told, opaque to the transport
 * @param owners asked once for each link, on the acceptor's thread
 */
public record Service(
    Secret secret,
    List<FabricListener> fabrics,
    Map<String, String> excuses,
    ByteBuffer greeting,
    Supplier<Owner> owners) {
  /** A thread that takes links, each in a call on that thread. */
  public record Owner(LoopThread thread, Consumer<Link> onLink) {}
}
