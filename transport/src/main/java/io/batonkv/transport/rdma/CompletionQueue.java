package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvCompChannel;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.SVCPollCq;
import com.ibm.disni.verbs.SVCReqNotify;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.util.Arrays;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A completion queue, and the thread that turns its events into a loop's wake-ups. */
final class CompletionQueue {
  static final int BATCH = 64;

  private static final Logger LOG = LoggerFactory.getLogger(CompletionQueue.class);

  /** Bounds how long {@link #destroy} waits for the waking thread. */
  private static final int EVENT_WAIT_MS = 100;

  private final IbvCompChannel channel;
  private final IbvCQ queue;
  private final IbvWC[] completions = new IbvWC[BATCH];
  private final SVCPollCq poll;
  private final SVCReqNotify notify;
  private final Thread waker;
  private volatile boolean armed;
  private volatile boolean stopping;

  CompletionQueue(Device device, int entries, LoopThread owner) throws IOException {
    channel = device.context().createCompChannel();
    try {
      queue = device.context().createCQ(channel, entries, 0);
    } catch (IOException e) {
      channel.destroyCompChannel();
      throw LockedMemory.explain(e, 64L * entries);
    }
    Arrays.setAll(completions, i -> new IbvWC());
    poll = queue.poll(completions, BATCH);
    notify = queue.reqNotification(false);
    waker = new Thread(() -> wakeOnEvents(owner), "baton-rdma-waker");
    waker.setDaemon(true);
    waker.start();
  }

  IbvCQ verbs() {
    return queue;
  }

  /** Takes up to a batch of completions, and returns how many {@link #get} now holds. */
  int poll() throws IOException {
    return poll.execute().getPolls();
  }

  IbvWC get(int index) {
    return completions[index];
  }

  /** Asks for the next completion to wake the loop. */
  void arm() throws IOException {
    // If the event has fired and the waker has yet to say so, its wake-up is still to come.
    if (!armed) {
      armed = true;
      notify.execute();
    }
  }

  void stop() {
    stopping = true;
  }

  /** Follows {@link #stop}, and the end of every queue pair on the queue. */
  void destroy() throws IOException {
    Threads.join(waker);
    poll.free();
    queue.destroyCQ();
    channel.destroyCompChannel();
  }

  private void wakeOnEvents(LoopThread owner) {
    try {
      while (!stopping) {
        if (channel.getCqEvent(queue, EVENT_WAIT_MS)) {
          queue.ackEvents(1);
          armed = false;
          owner.endSleep();
        }
      }
    } catch (IOException e) {
      // The device has gone, and its links hear of that from the connection manager.
      LOG.debug("a completion channel failed", e);
    }
  }
}
