package io.batonkv.transport.link;

import java.util.ArrayList;

/** A binary min-heap whose timers know their own index, so cancelling is logarithmic. */
final class TimerHeap {
  private final ArrayList<Timer> heap = new ArrayList<>();

  boolean isEmpty() {
    return heap.isEmpty();
  }

  Timer first() {
    return heap.get(0);
  }

  void add(Timer timer) {
    heap.add(timer);
    settle(timer, heap.size() - 1);
  }

  void remove(Timer timer) {
    int hole = timer.heapIndex;
    timer.heapIndex = Timer.UNSCHEDULED;
    Timer last = heap.remove(heap.size() - 1);
    if (hole < heap.size()) {
      settle(last, hole);
    }
  }

  private void settle(Timer timer, int start) {
    int hole = start;
    while (hole > 0 && timer.deadlineNs < heap.get((hole - 1) / 2).deadlineNs) {
      int parent = (hole - 1) / 2;
      place(heap.get(parent), hole);
      hole = parent;
    }
    for (int child = 2 * hole + 1; child < heap.size(); child = 2 * hole + 1) {
      if (child + 1 < heap.size() && heap.get(child + 1).deadlineNs < heap.get(child).deadlineNs) {
        child++;
      }
      if (heap.get(child).deadlineNs >= timer.deadlineNs) {
        break;
      }
      place(heap.get(child), hole);
      hole = child;
    }
    place(timer, hole);
  }

  private void place(Timer timer, int index) {
    heap.set(index, timer);
    timer.heapIndex = index;
  }
}
