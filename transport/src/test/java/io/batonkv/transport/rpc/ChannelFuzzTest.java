package io.batonkv.transport.rpc;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.link.Slice;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Spoilt messages of every kind, to either end of a channel that takes turns. */
class ChannelFuzzTest {
  private static final int SEEDS = 1500;
  private static final int TURNS_WITH_MARKS = 2 | 128 << Short.SIZE;
  private static final int REPORT_BYTES = 44;
  private static final int GRANT_BYTES = 44;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void spoiltMessagesAtWorstCloseTheLinkAndLeakNothing(boolean toNode) {
    Set<Boolean> outcomes = new HashSet<>();
    Fuzzer.run(SEEDS, random -> outcomes.add(new Bout(toNode, random).run()));
    assertEquals(Set.of(true, false), outcomes);
  }

  private static final class Bout implements Channel.Handler {
    private final boolean toNode;
    private final SplittableRandom random;
    private final SeededWire wire;
    private final Probe peer;
    private final Channel channel;
    private final Runnable leave;
    private Gate gate;
    private Slice lent;
    private IOException closed;

    Bout(boolean toNode, SplittableRandom random) {
      this.toNode = toNode;
      this.random = random;
      wire = new SeededWire(random.nextLong());
      SeededWire.End[] link = wire.connect();
      peer = new Probe(link[0]);
      if (toNode) {
        channel = Channel.serving(wire.loop, link[1], this);
        Scheduler scheduler =
            new Scheduler(
                new ScheduleSettings(ScheduleSettings.Policy.AUTO, Duration.ofMillis(1), 1));
        leave = scheduler.addWorker(wire.loop, Runnable::run).add(channel)::leave;
        while (lent == null) {
          lent = link[0].expose();
        }
      } else {
        channel = Channel.calling(wire.loop, link[1], this);
        gate = new Sender(1, random, TurnObserver.NONE).open(wire.loop, channel, () -> {});
        leave = gate::close;
      }
      // Enough to start a bulk transfer, so that its later steps are expected.
      channel.frame(1, BulkTransfer.THRESHOLD_BYTES);
    }

    /** Returns whether the link survived. */
    boolean run() {
      for (int i = 0; i < 6 && closed == null; i++) {
        wire.settle();
        send();
        wire.advance(random.nextInt(2_000_000));
        if (gate != null && gate.admits(wire.loop.nowNs(), 9)) {
          gate.onPosted(Gate.Post.READ, wire.loop.nowNs());
          gate.onDone(Gate.Post.READ);
        }
      }
      wire.settle();
      if (closed != null) {
        assertInstanceOf(ProtocolException.class, closed);
      }
      channel.close();
      leave.run();
      wire.settle();
      // This wire, unlike a real one, does not take back what was posted when a link ends.
      assertTrue(toNode || wire.slicesOut() == 0, "a slice was kept");
      return closed == null;
    }

    private void send() {
      byte kind = (byte) (random.nextBoolean() ? CreditedLink.CONTROL : random.nextInt(8));
      byte[] body = Fuzzer.spoil(soundBody(kind), random);
      if (toNode
          && (kind == CreditedLink.PULL || kind == CreditedLink.BUFFER)
          && body.length >= Long.BYTES) {
        // A wrong address is the NIC's to refuse.
        ByteBuffer.wrap(body).order(LITTLE_ENDIAN).putLong(lent.address());
      }
      ByteBuffer message = peer.link.claim(CreditedLink.HEADER_BYTES + body.length);
      if (message != null) {
        int credits = random.nextInt(30) == 0 ? random.nextInt() : peer.messages.size();
        message.put(kind).put((byte) random.nextInt(2)).putShort((short) credits).put(body);
        peer.messages.clear();
        peer.link.send();
      }
    }

    private ByteBuffer soundBody(byte kind) {
      return switch (kind) {
        case CreditedLink.DATA -> Fuzzer.buffer(20).putInt(8).putLong(7);
        case CreditedLink.PULL, CreditedLink.BUFFER ->
            Fuzzer.buffer(BulkTransfer.REMOTE_BUFFER_BYTES).putInt(12, 120);
        case CreditedLink.PULLED, CreditedLink.WROTE -> Fuzzer.buffer(Integer.BYTES).putInt(120);
        case CreditedLink.CONTROL ->
            toNode
                ? smallNumbers(REPORT_BYTES)
                : smallNumbers(GRANT_BYTES).putInt(4, TURNS_WITH_MARKS);
        default -> Fuzzer.buffer(0);
      };
    }

    private ByteBuffer smallNumbers(int bytes) {
      ByteBuffer numbers = Fuzzer.buffer(bytes);
      while (numbers.hasRemaining()) {
        numbers.putInt(random.nextInt(3));
      }
      return numbers;
    }

    @Override
    public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
      assertTrue(length >= 0 && offset + length <= buffer.limit());
      return true;
    }

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {
      closed = cause;
    }
  }
}
