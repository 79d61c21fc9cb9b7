package io.batonkv.transport.shm;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A client's side of {@link Spill}: it maps the file and unmaps it when the node says so. */
final class ClientSpill extends Spill {
  private static final Logger LOG = LoggerFactory.getLogger(ClientSpill.class);

  private final ShmOffer offer;

  ClientSpill(ShmOffer offer) {
    this.offer = offer;
  }

  @Override
  boolean canSend() {
    return isAttached();
  }

  @Override
  void onMessage(ShmLink link, int bytes) {
    // The node sees the same messages, and decides.
  }

  @Override
  void onSignal(ShmLink link, Ring.Kind kind, ByteBuffer body) throws ProtocolException {
    if (kind == Ring.Kind.SPILL_OFFER && !isAttached()) {
      try {
        attach(link, new ClientRingFile(offer, RingAnswer.decode(body), FILE_BYTES));
        link.signal(Ring.Kind.SPILL_ACCEPT);
      } catch (IOException e) {
        LOG.debug("large values to and from {} will be slower: {}", link.peer(), e.getMessage());
        link.signal(Ring.Kind.SPILL_END);
      }
    } else if (kind == Ring.Kind.SPILL_END && detach()) {
      link.signal(Ring.Kind.SPILL_END);
    } else {
      throw unexpected(kind);
    }
  }

  @Override
  void close() {
    detach();
  }
}
