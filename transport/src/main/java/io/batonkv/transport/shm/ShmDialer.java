package io.batonkv.transport.shm;

import io.batonkv.transport.fabric.FabricDialer;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Maps a node's files, and makes links of them for one loop. */
public final class ShmDialer implements FabricDialer {
  public static final String NAME = ShmLink.FABRIC;

  /** The request of a client that can open a sealed file. Any other gets one in the directory. */
  static final byte[] SEALED = {1};

  private final LoopThread thread;
  private volatile @Nullable Switchboard board;

  public ShmDialer(LoopThread thread) {
    this.thread = thread;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean isEmulated() {
    return false;
  }

  @Override
  public void examine(ByteBuffer offer) throws IOException {
    Offer decoded = Offer.decode(offer);
    Mappings.holdRegion(decoded);
    Mappings.releaseRegion(decoded);
  }

  @Override
  public void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result) {
    try {
      Offer decoded = Offer.decode(offer);
      Steps.then(
          negotiation.request(decoded.canFollowDescriptors() ? SEALED : new byte[0]),
          result,
          answer -> {
            ClientTenancy tenancy = new ClientTenancy(decoded, Answer.decode(answer));
            ShmLink link = new ShmLink(board(), negotiation.takeSocket(), tenancy, tenancy.region);
            link.greet();
            result.complete(link);
          });
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
  }

  @Override
  public void close() {
    Switchboard started = board;
    if (started != null) {
      started.close();
    }
  }

  private Switchboard board() {
    Switchboard started = board;
    if (started == null) {
      started = new Switchboard(thread);
      board = started;
    }
    return started;
  }
}
