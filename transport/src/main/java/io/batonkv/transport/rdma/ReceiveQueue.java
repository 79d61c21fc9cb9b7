package io.batonkv.transport.rdma;

import java.io.IOException;

/** A queue pair's receives: equal parts of one slice. */
final class ReceiveQueue {
  private final long queuePair;
  private final long tag;
  private final PinnedSlice slice;

  ReceiveQueue(long queuePair, long tag, PinnedSlice slice) {
    this.queuePair = queuePair;
    this.tag = tag;
    this.slice = slice;
  }

  PinnedSlice slice() {
    return slice;
  }

  int messageBytes() {
    return slice.bytes().capacity() / RdmaLink.RECEIVES;
  }

  int offsetOf(int index) {
    return index * messageBytes();
  }

  void post(WorkRequests requests, int first, int count) throws IOException {
    for (int index = first; index < first + count; index++) {
      requests.addReceive(WorkId.receive(tag, index), slice, offsetOf(index), messageBytes());
    }
    requests.postReceives(queuePair);
  }
}
