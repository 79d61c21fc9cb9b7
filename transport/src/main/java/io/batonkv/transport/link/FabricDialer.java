package io.batonkv.transport.link;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A client's half of a fabric, bound to one loop thread. */
public interface FabricDialer extends AutoCloseable {
  /** The rest of an authenticated handshake, lent to the fabric that was chosen. */
  interface Negotiation {
    /** Asks the node's half of the fabric for a link, and returns its answer. */
    CompletableFuture<ByteBuffer> request(byte[] request);

    /** Keeps the handshake's socket, which would otherwise be closed. */
    SocketStream takeSocket();

    /**
     * {@link DatagramPath#KEY_BYTES} that both ends derive from this handshake. Any thread may ask.
     */
    byte[] linkKey();

    /** Whether the link is one of a node's many, whose memory matters more than its bandwidth. */
    default boolean isLean() {
      return false;
    }
  }

  /** One of a node's rails, and the offer to {@link #dial} it with. */
  record Way(int rail, ByteBuffer offer) {}

  String name();

  /** Whether the device is a software imitation, whose timings say nothing about hardware. */
  boolean isEmulated();

  /** A mask of the rails that an offer lists, or 0 on a fabric that has none. */
  default int railsIn(ByteBuffer offer) {
    return 0;
  }

  /**
   * The ways to a node that are worth trying, best first. Throws, with the cause, if the offer
   * alone shows that dialling would fail. The same handshake can then go on to the next fabric.
   *
   * @param wanted a mask of the rails that the caller would take
   */
  default List<Way> ways(ByteBuffer offer, int wanted) throws IOException {
    return List.of(new Way(0, offer));
  }

  /**
   * Connects as the node's offer says, and completes {@code result} on the loop's thread. The
   * caller gives up by failing {@code result}, upon which the fabric lets go of what it holds.
   */
  void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result);

  @Override
  void close();
}
