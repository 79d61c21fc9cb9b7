package io.batonkv.loadgen.jmh;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import io.batonkv.transport.schedule.Window;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/**
 * What scheduling adds to one operation, at both ends together: gates, reports, knocks and grants.
 * Every link is always busy, and the operations themselves only pass virtual time.
 */
public class SchedulerBenchmark extends ShortBenchmark {
  private static final int DEPTH = 8;
  private static final long OPERATION_NS = 27;

  @Param("1000")
  public int links;

  /** 0 is adaptive, which here stays open but for its trials. */
  @Param({"0", "64"})
  public int window;

  private long nowNs;
  private final Loop loop = new Loop(() -> nowNs);
  private final ArrayDeque<Client> posted = new ArrayDeque<>();

  @Setup
  public void start() {
    Window share =
        new Scheduler(
                new ScheduleSettings(
                    ScheduleSettings.Policy.AUTO, ScheduleSettings.DEFAULT_MAX_WAIT, window))
            .addWorker(loop, task -> loop.defer(new Deferred(task)));
    for (int i = 0; i < links; i++) {
      MemoryLink link = new MemoryLink(loop);
      share.add(Channel.serving(loop, link.newOtherEnd(), new NoFrames()));
      new Client(Channel.calling(loop, link, new NoFrames())).post();
    }
  }

  @Benchmark
  public void operation() {
    do {
      nowNs += OPERATION_NS;
      loop.doWork();
    } while (posted.isEmpty());
    posted.remove().onDone();
  }

  private final class Client {
    private final Gate gate;
    private int inFlight;

    Client(Channel channel) {
      gate = new Sender(1, random.split(), TurnObserver.NONE).open(loop, channel, this::post);
    }

    void post() {
      while (inFlight < DEPTH && gate.admits(nowNs, DEPTH - inFlight)) {
        inFlight++;
        posted.add(this);
        gate.onPosted(Gate.Post.READ, nowNs);
      }
    }

    void onDone() {
      inFlight--;
      post();
      gate.onDone(Gate.Post.READ);
    }
  }

  private static final class NoFrames implements Channel.Handler {
    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
      throw new AssertionError("no frames are sent");
    }

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {
      throw new AssertionError("a link has closed", cause);
    }
  }
}
