package io.batonkv.transport.rdma;

import com.ibm.disni.util.MemoryUtils;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.impl.NatIbvSendWR;
import com.ibm.disni.verbs.impl.NativeDispatcher;
import io.batonkv.transport.link.OffHeap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * One thread's place to lay out work requests, for any queue pair. The device has copied a request
 * when its post returns. DiSNI's prepared calls are tied to one queue pair and one receive, at half
 * a KiB each, which would be a quarter of an idle link.
 *
 * <pre>
 *                0       8      16        24        28       32      36  40        48
 *  ibv_send_wr   | wr_id | next | sg_list | num_sge | opcode | flags |   | address | rkey ...
 *  ... for a datagram                                                     | handle  | queue pair, Q_Key
 *  ibv_recv_wr   | wr_id | next | sg_list | num_sge |
 *  ibv_sge       | addr  | length, lkey |
 * </pre>
 */
final class WorkRequests {
  private static final int NEXT = 8;
  private static final int SG_LIST = 16;
  private static final int NUM_SGE = 24;
  private static final int OPCODE = 28;
  private static final int FLAGS = 32;
  private static final int REMOTE_ADDRESS = 40;
  private static final int REMOTE_KEY = 48;

  private static final int HANDLE = 40;
  private static final int REMOTE_QUEUE_PAIR = 48;
  private static final int REMOTE_QUEUE_KEY = 52;

  private static final int PIECE_BYTES = 16;

  /** Each request is followed by its pieces of memory, of which it has one or two. */
  private static final int PIECE = NatIbvSendWR.CSIZE;

  private static final int STRIDE = PIECE + 2 * PIECE_BYTES;

  private final NativeDispatcher verbs = DisniInternals.dispatcher();
  private final ByteBuffer memory;
  private final long address;
  private int count;

  WorkRequests(int longestChain) throws IOException {
    memory = ByteBuffer.allocateDirect(longestChain * STRIDE).order(ByteOrder.nativeOrder());
    address = MemoryUtils.getAddress(memory);
    for (int at = 0; at < memory.capacity(); at += STRIDE) {
      memory.putLong(at + SG_LIST, address + at + PIECE);
    }
  }

  void addSend(long id, int opcode, int flags, PinnedSlice slice) {
    int at = add(id, slice.address(), slice.length, slice.localKey);
    memory
        .putInt(at + OPCODE, opcode)
        .putInt(at + FLAGS, flags)
        .putLong(at + REMOTE_ADDRESS, slice.remoteAddress)
        .putInt(at + REMOTE_KEY, slice.remoteKey);
  }

  void addDatagram(long id, int flags, PinnedSlice slice, long handle, DatagramAddress to) {
    int at = add(id, slice.address(), slice.length, slice.localKey);
    memory
        .putInt(at + OPCODE, IbvSendWR.IBV_WR_SEND)
        .putInt(at + FLAGS, flags)
        .putLong(at + HANDLE, handle)
        .putInt(at + REMOTE_QUEUE_PAIR, to.queuePair())
        .putInt(at + REMOTE_QUEUE_KEY, to.queueKey());
  }

  /** Asks for a completion of the send that was added last. */
  void signalLast() {
    int at = (count - 1) * STRIDE + FLAGS;
    memory.putInt(at, memory.getInt(at) | IbvSendWR.IBV_SEND_SIGNALED);
  }

  /** A receive that fills one slice and then the other. */
  void addReceive(long id, PinnedSlice first, PinnedSlice second) {
    int at = add(id, first.address(), first.bytes().capacity(), first.localKey);
    memory.putInt(at + NUM_SGE, 2);
    putPiece(
        at + PIECE + PIECE_BYTES, second.address(), second.bytes().capacity(), second.localKey);
  }

  void addReceive(long id, PinnedSlice slice, int offset, int length) {
    add(id, slice.address() + offset, length, slice.localKey);
  }

  int size() {
    return count;
  }

  /** Forgets what was added. */
  void clear() {
    count = 0;
  }

  /** Posts what was added, with one doorbell. The queue pair must not have been destroyed. */
  void postSends(long queuePair) throws IOException {
    verbs._postSend(queuePair, endChain());
  }

  void postReceives(long queuePair) throws IOException {
    verbs._postRecv(queuePair, endChain());
  }

  /** Nothing may be added or posted afterwards. */
  void free() {
    OffHeap.free(memory);
  }

  private int add(long id, long from, int length, int key) {
    int at = count++ * STRIDE;
    memory.putLong(at, id).putLong(at + NEXT, address + at + STRIDE).putInt(at + NUM_SGE, 1);
    putPiece(at + PIECE, from, length, key);
    return at;
  }

  private void putPiece(int at, long from, int length, int key) {
    memory.putLong(at, from).putInt(at + 8, length).putInt(at + 12, key);
  }

  private long endChain() {
    memory.putLong((count - 1) * STRIDE + NEXT, 0);
    count = 0;
    return address;
  }
}
