package io.batonkv.transport.shm;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Maps a node's files, and makes links of them for one loop. */
public final class ShmDialer implements FabricDialer {
  public static final String NAME = ShmLink.FABRIC;

  /** The request of a client that can open a sealed file. Any other gets one in the directory. */
  static final byte[] SEALED = {1};

  private final LoopThread thread;
  private volatile @Nullable ShmPoller poller;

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
  public List<Way> ways(ByteBuffer offer, int wanted) throws IOException {
    ShmOffer decoded = ShmOffer.decode(offer);
    Mappings.holdRegion(decoded);
    Mappings.releaseRegion(decoded);
    return FabricDialer.super.ways(offer, wanted);
  }

  @Override
  public void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result) {
    try {
      ShmOffer decoded = ShmOffer.decode(offer);
      AsyncSteps.then(
          negotiation.request(decoded.canFollowDescriptors() ? SEALED : new byte[0]),
          result,
          answer -> {
            ClientRingFile file =
                new ClientRingFile(decoded, RingAnswer.decode(answer), RingFile.BYTES);
            ShmLink link =
                new ShmLink(
                    poller(),
                    negotiation.takeSocket().socket(),
                    file,
                    new ClientSpill(decoded),
                    file.region);
            link.greet();
            result.complete(link);
          });
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
  }

  @Override
  public void close() {
    ShmPoller started = poller;
    if (started != null) {
      started.close();
    }
  }

  private ShmPoller poller() {
    ShmPoller started = poller;
    if (started == null) {
      started = new ShmPoller(thread);
      poller = started;
    }
    return started;
  }
}
