package io.batonkv.loadgen.model;

/**
 * A link's end, or a datagram port, as its NIC sees it: a number, and the work that waits there in
 * either direction. The end and its queue are one object because a large model's speed is bound by
 * the CPU's cache misses.
 */
abstract class QueuePair extends WorkQueue {
  final int number;

  QueuePair(Nic nic) {
    number = nic.addQueuePair();
  }
}
