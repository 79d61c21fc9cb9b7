package io.batonkv.transport.shm;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.io.IOException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A node's hold on a ring file or a spill file, which it makes. The file can be opened until the
 * client has it.
 */
abstract class NodeRingFile implements RingFileHandle {
  private static final int TIMEOUT_SECONDS = 30;

  private final Executor reclaimer;
  private final Loop loop;
  private @Nullable Timer deadline;
  private boolean offered = true;

  NodeRingFile(Executor reclaimer, Loop loop) {
    this.reclaimer = reclaimer;
    this.loop = loop;
  }

  /** How the client finds the file. */
  abstract RingAnswer answer();

  /** Takes away the means to open the file. Called once. */
  abstract void withdraw();

  /** Called once, after {@link #withdraw}, and off the loop. */
  abstract void free();

  /** Ends the link unless the client rings in time. Runs on the loop. */
  final void awaitClient(ShmLink link) {
    deadline =
        new Timer(
            () ->
                link.fail(
                    new IOException("it did not map its rings in " + TIMEOUT_SECONDS + " s")));
    loop.schedule(deadline, loop.nowNs() + SECONDS.toNanos(TIMEOUT_SECONDS));
  }

  @Override
  public final RingFile.End end() {
    return RingFile.End.NODE;
  }

  @Override
  public final void onPeerHeard() {
    endOffer();
  }

  @Override
  public final void release() {
    endOffer();
    reclaimer.execute(this::free);
  }

  private void endOffer() {
    if (offered) {
      offered = false;
      withdraw();
      if (deadline != null) {
        loop.cancel(deadline);
      }
    }
  }
}
