package io.batonkv.transport.rdma;

import static java.util.Objects.requireNonNull;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.SVCPostSend;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's SENDs, READs and WRITEs, from post to completion.
 *
 * <p>Requests complete in order, so one signalled completion retires all before it, and only about
 * one in four is signalled. READs are held until {@link #flush} and posted in chains, one doorbell
 * each. A prepared DiSNI call keeps its opcode and chain length, so there is one call for each that
 * is used, made on first use.
 */
final class SendQueue {
  static final int DEPTH = 64;
  static final int INLINE_BYTES = 128;

  /** Inline SENDs hold no slice, so this is what bounds their share of the completion queue. */
  static final int MAX_INLINE_POSTED = 8;

  private static final int INLINE_STEP = 32;
  private static final int SIGNAL_EVERY = 4;
  private static final int CHAIN_LENGTHS = 5;
  private static final int LONGEST_CHAIN = 1 << (CHAIN_LENGTHS - 1);

  private final IbvQP queuePair;
  private final long tag;
  private final int inlineBytes;

  /** By sequence number modulo the depth; null for an inline SEND. */
  private final @Nullable PinnedSlice[] ring = new PinnedSlice[DEPTH];

  private final @Nullable SVCPostSend[] readChains = new SVCPostSend[CHAIN_LENGTHS];
  private @Nullable SVCPostSend sendCall;
  private @Nullable SVCPostSend writeCall;

  // Sequence numbers: retired <= posted <= queued, and they may wrap.
  private int retired;
  private int posted;
  private int queued;
  private int unsignalled;
  private int inlinePosted;

  private SendQueue(IbvQP queuePair, long tag, int inlineBytes) {
    this.inlineBytes = inlineBytes;
    this.queuePair = queuePair;
    this.tag = tag;
  }

  /** Gives the id its queue pair. */
  static SendQueue create(RdmaCmId id, Device device, IbvCQ completions, long tag)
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
        return new SendQueue(id.createQP(device.domain(), attributes), tag, inlineBytes);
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

  boolean isFull() {
    return queued - retired == DEPTH;
  }

  boolean canInline(int bytes) {
    return bytes <= inlineBytes && inlinePosted < MAX_INLINE_POSTED;
  }

  void read(PinnedSlice slice) {
    ring[indexOf(queued++)] = slice;
  }

  void write(PinnedSlice slice) throws IOException {
    if (writeCall == null) {
      writeCall = prepare(IbvSendWR.IBV_WR_RDMA_WRITE, 1);
    }
    post(writeCall, slice, false);
  }

  void send(PinnedSlice slice, boolean inline) throws IOException {
    if (sendCall == null) {
      sendCall = prepare(IbvSendWR.IBV_WR_SEND, 1);
    }
    post(sendCall, slice, inline);
  }

  /** Posts the READs that were held. */
  void flush() throws IOException {
    postReadsUpTo(queued);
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

  private void post(SVCPostSend call, PinnedSlice slice, boolean inline) throws IOException {
    // Entered first, so that the slice is released with the rest if a post fails.
    int sequence = queued++;
    ring[indexOf(sequence)] = inline ? null : slice;
    inlinePosted += inline ? 1 : 0;
    postReadsUpTo(sequence);
    describeNext(call.getWrMod(0), slice, inline ? IbvSendWR.IBV_SEND_INLINE : 0, !inline);
    call.execute();
  }

  private void postReadsUpTo(int end) throws IOException {
    while (posted != end) {
      int length = Integer.highestOneBit(Math.min(end - posted, LONGEST_CHAIN));
      SVCPostSend chain = readChain(length);
      for (int i = 0; i < length; i++) {
        describeNext(
            chain.getWrMod(i), requireNonNull(ring[indexOf(posted)]), 0, posted + 1 == end);
      }
      chain.execute();
    }
  }

  private void describeNext(
      SVCPostSend.SendWRMod request, PinnedSlice slice, int flags, boolean awaited) {
    boolean signal = awaited || ++unsignalled == SIGNAL_EVERY;
    if (signal) {
      unsignalled = 0;
    }
    request.setWr_id(WorkId.send(tag, indexOf(posted++)));
    request.setSend_flags(flags | (signal ? IbvSendWR.IBV_SEND_SIGNALED : 0));
    request.getRdmaMod().setRemote_addr(slice.remoteAddress);
    request.getRdmaMod().setRkey(slice.remoteKey);
    SVCPostSend.SgeMod piece = request.getSgeMod(0);
    piece.setAddr(slice.address());
    piece.setLength(slice.length);
    piece.setLkey(slice.localKey);
  }

  private SVCPostSend readChain(int length) throws IOException {
    int index = Integer.numberOfTrailingZeros(length);
    SVCPostSend chain = readChains[index];
    if (chain == null) {
      chain = prepare(IbvSendWR.IBV_WR_RDMA_READ, length);
      readChains[index] = chain;
    }
    return chain;
  }

  @SuppressWarnings("JdkObsolete") // DiSNI asks for a LinkedList.
  private SVCPostSend prepare(int opcode, int length) throws IOException {
    IbvSendWR request = new IbvSendWR();
    request.setOpcode(opcode);
    // Adding to getSg_list() instead would leave the count at zero, and no bytes would move.
    request.setSg_list(new LinkedList<>(List.of(new IbvSge())));
    return queuePair.postSend(Collections.nCopies(length, request), null);
  }

  private static int indexOf(int sequence) {
    return sequence & (DEPTH - 1);
  }
}
