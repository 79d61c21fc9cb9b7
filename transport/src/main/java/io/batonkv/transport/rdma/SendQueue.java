package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.RdmaCmId;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's SENDs, READs and WRITEs, from post to completion.
 *
 * <p>Requests complete in order, so one signalled completion retires all before it, and only about
 * one in four is signalled. READs are held until {@link #flush} and posted as a chain, with one
 * doorbell.
 */
final class SendQueue {
  static final int DEPTH = 64;
  static final int INLINE_BYTES = 128;

  /** Inline SENDs hold no slice, so this is what bounds their share of the completion queue. */
  static final int MAX_INLINE_POSTED = 8;

  /** READs that replace each other as they complete would otherwise keep messages out for good. */
  private static final int KEPT_FOR_MESSAGES = RdmaLink.RECEIVES;

  private static final int INLINE_STEP = 32;
  private static final int SIGNAL_EVERY = 4;

  private final long queuePair;
  private final WorkRequests requests;
  private final long tag;
  private final int inlineBytes;

  /** By sequence number modulo the depth; null for an inline SEND. */
  private final @Nullable PinnedSlice[] ring = new PinnedSlice[DEPTH];

  // Sequence numbers: retired <= posted <= queued, and they may wrap.
  private int retired;
  private int posted;
  private int queued;
  private int unsignalled;
  private int inlinePosted;

  private SendQueue(long queuePair, WorkRequests requests, long tag, int inlineBytes) {
    this.requests = requests;
    this.inlineBytes = inlineBytes;
    this.queuePair = queuePair;
    this.tag = tag;
  }

  /** Gives the id its queue pair. */
  static SendQueue create(
      RdmaCmId id, Device device, IbvCQ completions, WorkRequests requests, long tag)
      throws IOException {
    IbvQPInitAttr attributes = new IbvQPInitAttr();
    attributes.setQp_type(IbvQP.IBV_QPT_RC);
    attributes.setSend_cq(completions);
    attributes.setRecv_cq(completions);
    attributes.cap().setMax_send_wr(DEPTH);
    attributes.cap().setMax_recv_wr(RdmaLink.RECEIVES);
    attributes.cap().setMax_send_sge(1);
    attributes.cap().setMax_recv_sge(1);
    // A device's inline limit cannot be asked for, only found by being refused.
    for (int inlineBytes = INLINE_BYTES; ; inlineBytes -= INLINE_STEP) {
      attributes.cap().setMax_inline_data(inlineBytes);
      try {
        long queuePair = DisniInternals.handleOf(id.createQP(device.domain(), attributes));
        return new SendQueue(queuePair, requests, tag, inlineBytes);
      } catch (IOException e) {
        if (inlineBytes == 0) {
          throw LockedMemory.explain(e, 256L * DEPTH);
        }
      }
    }
  }

  long tag() {
    return tag;
  }

  boolean hasRoom(boolean forMessage) {
    return outstanding() < (forMessage ? DEPTH : DEPTH - KEPT_FOR_MESSAGES);
  }

  boolean canInline(int bytes) {
    return bytes <= inlineBytes && inlinePosted < MAX_INLINE_POSTED;
  }

  void read(PinnedSlice slice) {
    ring[indexOf(queued++)] = slice;
  }

  void write(PinnedSlice slice) throws IOException {
    post(IbvSendWR.IBV_WR_RDMA_WRITE, slice, false);
  }

  void send(PinnedSlice slice, boolean inline) throws IOException {
    post(IbvSendWR.IBV_WR_SEND, slice, inline);
  }

  /** Posts the READs that were held. */
  void flush() throws IOException {
    if (posted != queued) {
      addReadsUpTo(queued);
      requests.postSends(queuePair);
    }
  }

  /** How many requests the completion with this index accounts for. */
  int completedBy(int index) {
    return indexOf(index - retired) + 1;
  }

  int outstanding() {
    return queued - retired;
  }

  /** Removes the oldest request, and returns its slice if it has one. */
  @Nullable PinnedSlice retire() {
    int index = indexOf(retired++);
    PinnedSlice slice = ring[index];
    ring[index] = null;
    if (slice == null) {
      inlinePosted--;
    }
    return slice;
  }

  private void post(int opcode, PinnedSlice slice, boolean inline) throws IOException {
    // Entered first, so that the slice is released with the rest if a post fails.
    int sequence = queued++;
    ring[indexOf(sequence)] = inline ? null : slice;
    inlinePosted += inline ? 1 : 0;
    addReadsUpTo(sequence);
    addNext(opcode, slice, inline ? IbvSendWR.IBV_SEND_INLINE : 0, !inline);
    requests.postSends(queuePair);
  }

  private void addReadsUpTo(int end) {
    while (posted != end) {
      addNext(
          IbvSendWR.IBV_WR_RDMA_READ, requireNonNull(ring[indexOf(posted)]), 0, posted + 1 == end);
    }
  }

  private void addNext(int opcode, PinnedSlice slice, int flags, boolean awaited) {
    boolean signal = awaited || ++unsignalled == SIGNAL_EVERY;
    if (signal) {
      unsignalled = 0;
    }
    requests.addSend(
        WorkId.send(tag, indexOf(posted++)),
        opcode,
        flags | (signal ? IbvSendWR.IBV_SEND_SIGNALED : 0),
        slice);
  }

  private static int indexOf(int sequence) {
    return sequence & (DEPTH - 1);
  }
}
