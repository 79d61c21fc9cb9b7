package io.batonkv.server.ops;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.server.config.Durations;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import io.batonkv.transport.rpc.DatagramChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Sends small packets over a client's link to a node, and then packets of the path's full size in
 * each direction, and last a datagram. It only reads, so the node may be in use.
 */
final class PathTrial implements Channel.Handler {
  /** Many packets of the largest MTU, and enough that on rdma the node fetches them by READ. */
  private static final int LARGE_BYTES = 64 << 10;

  private static final long FIRST_ID = 100;

  /** A sound network may lose a datagram. */
  private static final long RESEND_NS = MILLISECONDS.toNanos(100);

  /** In the order in which they are tried. */
  enum Step {
    /** One GET of a short key. */
    SMALL,
    /** Many GETs of the longest key, all at once. */
    LARGE_OUT,
    /** One READ of the start of the region, on a link that can READ. */
    LARGE_IN,
    /** One GET that fills a datagram, on a link that has them. */
    DATAGRAM
  }

  /** The last step that was tried, and why it failed, if it did. */
  record Reached(Step step, @Nullable String failure) {}

  private final Loop loop;
  private final Channel channel;
  private final @Nullable OneSided memory;
  private final @Nullable DatagramChannel datagrams;
  private final Timer resend = new Timer(this::sendDatagram);
  private final Duration patience;
  private final Timer deadline;
  private final CompletableFuture<Reached> result = new CompletableFuture<>();
  private Step step = Step.SMALL;
  private int repliesDue;
  private boolean reading;

  /** Each step has {@code patience}. The link is closed at the end. */
  static CompletableFuture<Reached> run(Loop loop, Link link, Duration patience) {
    PathTrial trial = new PathTrial(loop, link, patience);
    trial.begin(Step.SMALL);
    return trial.result;
  }

  private PathTrial(Loop loop, Link link, Duration patience) {
    this.loop = loop;
    this.patience = patience;
    memory = link.oneSided();
    deadline = new Timer(() -> end("no answer within " + Durations.spell(patience)));
    channel = Channel.calling(loop, link, this);
    channel.attach(new IgnoredSchedule());
    datagrams = channel.datagrams();
  }

  /** Any reply will do, such as that another node has the key. */
  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
    if (--repliesDue == 0) {
      if (step == Step.SMALL) {
        begin(Step.LARGE_OUT);
      } else if (memory != null) {
        begin(Step.LARGE_IN);
      } else {
        end(null);
      }
    }
    return true;
  }

  @Override
  public void onWritable() {
    if (step == Step.LARGE_IN && memory != null && !reading) {
      Slice into = memory.take(LARGE_BYTES);
      if (into != null) {
        reading = true;
        OneSided.Completion onRead =
            (slice, token) -> {
              memory.release(slice);
              if (datagrams == null) {
                end(null);
              } else {
                datagrams.attach(new IgnoredSchedule());
                datagrams.start(new DatagramAnswers());
                begin(Step.DATAGRAM);
              }
            };
        memory.readRegion(into, LARGE_BYTES, 0, onRead, 0);
      }
    }
  }

  @Override
  public void onClosed(IOException cause) {
    end(String.valueOf(cause.getMessage()));
  }

  private void begin(Step next) {
    step = next;
    loop.schedule(deadline, loop.nowNs() + patience.toNanos());
    switch (next) {
      case SMALL -> sendGets(1, 1);
      case LARGE_OUT -> sendGets(LARGE_BYTES / Limits.MAX_KEY_BYTES, Limits.MAX_KEY_BYTES);
      case LARGE_IN -> onWritable();
      case DATAGRAM -> sendDatagram();
    }
  }

  private void sendGets(int count, int keyBytes) {
    repliesDue = count;
    for (int i = 0; i < count; i++) {
      int at = channel.frame(FIRST_ID + i, Request.size(keyBytes, 0));
      putGet(channel.buffer(), at, keyBytes);
    }
  }

  private void sendDatagram() {
    DatagramChannel path = requireNonNull(datagrams);
    int keyBytes = Math.min(Limits.MAX_KEY_BYTES, path.maxBodyBytes() - Request.size(0, 0));
    int at = path.frame(FIRST_ID, Request.size(keyBytes, 0));
    putGet(path.buffer(), at, keyBytes);
    path.flush();
    loop.schedule(resend, loop.nowNs() + RESEND_NS);
  }

  private static void putGet(ByteBuffer to, int at, int keyBytes) {
    to.put(Request.putHeader(to, at, Operation.GET, (byte) 0, keyBytes, 0, 0), new byte[keyBytes]);
  }

  private void end(@Nullable String failure) {
    loop.cancel(deadline);
    loop.cancel(resend);
    channel.close();
    result.complete(new Reached(step, failure));
  }

  private final class DatagramAnswers implements DatagramChannel.Handler {
    @Override
    public void onFrame(long id, ByteBuffer buffer, int offset, int length) {
      end(null);
    }

    @Override
    public void onDatagram(long answered) {}
  }

  /** So few requests need no turn. */
  private static final class IgnoredSchedule implements ControlStream {
    @Override
    public int bytes() {
      return 0;
    }

    @Override
    public void write(ByteBuffer message) {}

    @Override
    public void read(ByteBuffer buffer, int offset, int length) {}
  }
}
