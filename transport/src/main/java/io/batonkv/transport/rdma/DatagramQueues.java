package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvSendWR;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * The sends and receives of an unconnected queue pair, from post to completion. Both are held until
 * {@link #flush} and posted as chains. Sends complete in order, so only the last of a chain is
 * signalled.
 *
 * <p>A receive's id is the complement of its slot's index, and a send's is the number of sends up
 * to and including it.
 */
final class DatagramQueues {
  private static final int CHAIN = CompletionQueue.BATCH;

  /** A datagram holds up to about so many requests, and each reply may fill one. */
  private static final int MOST_ANSWERS = 32;

  private final long queuePair;
  private final int inlineBytes;

  /**
   * The second piece of every receive. Anyone can send a datagram that is larger than a slot, and
   * one that did not fit its receive would stop the queue pair.
   */
  private final PinnedSlice overflow;

  private final WorkRequests receiveChain = new WorkRequests(CHAIN);
  private final WorkRequests sendChain = new WorkRequests(CHAIN);
  private final List<PinnedSlice> receives = new ArrayList<>();
  private final ArrayDeque<PinnedSlice> free = new ArrayDeque<>();
  private final ArrayDeque<PinnedSlice> sending;

  /** The receives that are complete, and have yet to be handled. */
  private final ArrayDeque<PinnedSlice> arrived;

  private long sent;

  DatagramQueues(long queuePair, int depth, int inlineBytes, PinnedSlice overflow)
      throws IOException {
    this.queuePair = queuePair;
    this.inlineBytes = inlineBytes;
    this.overflow = overflow;
    sending = new ArrayDeque<>(depth);
    arrived = new ArrayDeque<>(depth);
  }

  static boolean isReceive(long id) {
    return id < 0;
  }

  /** Takes more slots, half for receives and half for sends. */
  void addSlots(List<PinnedSlice> slots) {
    receives.addAll(slots.subList(0, slots.size() / 2));
    free.addAll(slots.subList(slots.size() / 2, slots.size()));
  }

  int receives() {
    return receives.size();
  }

  void postReceivesFrom(int first) throws IOException {
    for (int index = first; index < receives.size(); index++) {
      receives.get(index).token = ~index;
      receiveAgain(receives.get(index));
    }
    flush();
  }

  void onReceived(long id, int bytes) {
    PinnedSlice slot = receives.get((int) ~id);
    slot.length = bytes;
    arrived.addLast(slot);
  }

  /**
   * Whether a datagram waits, and there are sends enough for its answers. If there are not, the
   * completion that frees them will wake the loop.
   */
  boolean hasArrival() {
    return !arrived.isEmpty() && (free.size() >= MOST_ANSWERS || sending.isEmpty());
  }

  /** The caller gives it back to {@link #receiveAgain}. */
  PinnedSlice takeArrival() {
    return arrived.removeFirst();
  }

  void receiveAgain(PinnedSlice slot) throws IOException {
    receiveChain.addReceive(slot.token, slot, overflow);
    if (receiveChain.size() == CHAIN) {
      flush();
    }
  }

  boolean hasRoom() {
    return !free.isEmpty();
  }

  /** The slot that {@link #send} will take: the last to be freed, which may still be cached. */
  PinnedSlice nextSlot() {
    return free.getLast();
  }

  void send(long handle, DatagramAddress to) throws IOException {
    PinnedSlice slot = free.removeLast();
    sending.addLast(slot);
    int flags = slot.length <= inlineBytes ? IbvSendWR.IBV_SEND_INLINE : 0;
    sendChain.addDatagram(++sent, flags, slot, handle, to);
    if (sendChain.size() == CHAIN) {
      flush();
    }
  }

  /** Receives go first, so that they are there for what the sends bring back. */
  void flush() throws IOException {
    if (receiveChain.size() > 0) {
      receiveChain.postReceives(queuePair);
    }
    if (sendChain.size() > 0) {
      sendChain.signalLast();
      sendChain.postSends(queuePair);
    }
  }

  /** The id of the last send. */
  long sent() {
    return sent;
  }

  /** The id of the last send that the device is done with. */
  long completed() {
    return sent - sending.size();
  }

  void onSent(long id) {
    while (completed() < id) {
      free.addLast(sending.removeFirst());
    }
  }

  /** The queue pair has been reset, and so holds nothing. */
  void onReset() {
    receiveChain.clear();
    sendChain.clear();
    arrived.clear();
    onSent(sent);
  }

  /** Nothing may be posted afterwards. */
  void free() {
    receiveChain.free();
    sendChain.free();
  }
}
