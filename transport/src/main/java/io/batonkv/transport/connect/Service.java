package io.batonkv.transport.connect;

import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What a node offers to the peers that prove a secret. */
public record Service(Authenticator authenticator, Reception reception) {
  /** Decides, on the acceptor's thread, what becomes of a peer that has authenticated. */
  public interface Reception {
    /**
     * Welcomes or refuses it.
     *
     * @param intent what the peer gave its {@link Dialer}
     */
    Welcome receive(Login login, ByteBuffer intent) throws IOException;
  }

  /**
   * What a peer is offered, and who gets its link.
   *
   * @param greeting opaque to the transport
   * @param excuses by name, why a fabric is not on offer; clients pass these on to their users
   * @param ending hears, on the acceptor's thread, that the handshake is over
   */
  public record Welcome(
      ByteBuffer greeting,
      List<FabricListener> fabrics,
      Map<String, String> excuses,
      Owner owner,
      Ending ending) {
    public Welcome(
        ByteBuffer greeting,
        List<FabricListener> fabrics,
        Map<String, String> excuses,
        Owner owner) {
      this(greeting, fabrics, excuses, owner, socketKept -> {});
    }
  }

  /** The end of a handshake that was welcomed. */
  public interface Ending {
    /** If its socket was kept, a link is on its way. If not, only a queue pair can still come. */
    void onEnded(boolean socketKept);
  }

  /** Treats every peer alike, in the clear. */
  public Service(
      Secret secret,
      List<FabricListener> fabrics,
      Map<String, String> excuses,
      ByteBuffer greeting,
      Supplier<Owner> owners) {
    this(
        Authenticator.inTheClear(secret),
        (login, intent) -> new Welcome(greeting.duplicate(), fabrics, excuses, owners.get()));
  }

  /** A thread that takes links, each in a call on that thread. */
  public record Owner(LoopThread thread, Consumer<Link> onLink) {}
}
