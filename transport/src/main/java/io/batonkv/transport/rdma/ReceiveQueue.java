package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.SVCPostRecv;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedList;
import java.util.List;

/** A queue pair's receives. DiSNI cannot change a prepared receive, so each has its own call. */
final class ReceiveQueue {
  private final SVCPostRecv[] calls = new SVCPostRecv[RdmaLink.RECEIVES];
  private final ByteBuffer memory;

  /** Posts every receive. */
  @SuppressWarnings("JdkObsolete") // DiSNI asks for a LinkedList.
  ReceiveQueue(IbvQP queuePair, long tag, PinnedSlice slice) throws IOException {
    memory = slice.bytes();
    for (int i = 0; i < calls.length; i++) {
      IbvSge piece = new IbvSge();
      piece.setAddr(slice.address() + offsetOf(i));
      piece.setLength(RdmaLink.MESSAGE_BYTES);
      piece.setLkey(slice.localKey);
      IbvRecvWR request = new IbvRecvWR();
      request.setWr_id(WorkId.receive(tag, i));
      request.setSg_list(new LinkedList<>(List.of(piece)));
      calls[i] = queuePair.postRecv(List.of(request), null);
      post(i);
    }
  }

  static int offsetOf(int index) {
    return index * RdmaLink.MESSAGE_BYTES;
  }

  ByteBuffer memory() {
    return memory;
  }

  void post(int index) throws IOException {
    calls[index].execute();
  }
}
