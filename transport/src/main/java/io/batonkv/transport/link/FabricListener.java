package io.batonkv.transport.link;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A node's half of a fabric. It admits only peers that the handshake has authenticated. */
public interface FabricListener extends AutoCloseable {
  /** An authenticated peer that has chosen this fabric. */
  interface Applicant {
    /** Sends the answer to the peer's request. */
    void answer(byte[] answer) throws IOException;

    /** Keeps the handshake's socket, which would otherwise be closed. */
    SocketStream takeSocket();

    /** {@link DatagramPath#KEY_BYTES} that both ends derive from this handshake. */
    byte[] linkKey();

    /**
     * Says, at any later time and on any thread, whether the secret that it proved is still good.
     */
    default BooleanSupplier admission() {
      return () -> true;
    }
  }

  String name();

  /** How many NICs it listens on, or would if all were there. */
  default int rails() {
    return 1;
  }

  /** A mask of the rails that take links now. Any thread may ask. */
  default int railsUp() {
    return 1;
  }

  /** What a client needs to know to dial. */
  byte[] offer();

  /** Answers a request. If a link comes of it, {@code onLink} gets it on the owner's thread. */
  void accept(ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
      throws IOException;

  @Override
  void close();
}
