package io.batonkv.transport.rpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import io.batonkv.transport.link.Echo;
import io.batonkv.transport.link.EchoCaller;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.SeededWire;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ChannelTest {
  @Test
  void anyOrderOfEventsDeliversEveryFrameWithinItsCredits() {
    for (long seed = 0; seed < 300; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      int largestShift = 1 + random.nextInt(19);
      int[] sizes =
          IntStream.generate(() -> random.nextInt(1 << random.nextInt(largestShift + 1)))
              .limit(60)
              .toArray();
      SeededWire wire = new SeededWire(seed);
      Link[] link = wire.connect();
      Echo echo = new Echo(wire.loop, link[1]);
      EchoCaller caller = new EchoCaller(wire.loop, link[0], sizes);
      for (int i = 0; i < 500; i++) {
        if (random.nextInt(20) == 0) {
          echo.stall(random.nextBoolean());
        }
        wire.step();
      }
      echo.stall(false);
      wire.settle();

      assertEquals(sizes.length, caller.done.getNow(-1), "seed " + seed);
      assertEquals(0, wire.slicesOut(), "seed " + seed);
    }
  }

  @Test
  void framesWrittenTogetherShareOneSend() {
    SeededWire wire = new SeededWire(1);
    SeededWire.End[] link = wire.connect();
    Echo echo = new Echo(wire.loop, link[1]);
    EchoCaller caller =
        new EchoCaller(wire.loop, link[0], IntStream.generate(() -> 100).limit(16).toArray());
    wire.settle();

    assertEquals(16, caller.done.getNow(-1));
    assertEquals(1, link[0].messagesSent);
    assertEquals(1, link[1].messagesSent);
    assertFalse(echo.closed.isDone());
  }

  @Test
  void aPeerThatIgnoresAPauseIsCutOff() {
    SeededWire wire = new SeededWire(1);
    Link[] link = wire.connect();
    Echo echo = new Echo(wire.loop, link[1]);
    echo.stall(true);
    Probe flooder = new Probe(link[0]);
    for (int sent = 0; sent < 20_000 && !echo.closed.isDone(); sent++) {
      ByteBuffer message = flooder.link.claim(2044);
      if (message != null) {
        message
            .put(CreditedLink.DATA)
            .put((byte) 0)
            .putShort((short) flooder.messages.size())
            .position(2044);
        flooder.messages.clear();
        flooder.link.send();
      }
      wire.settle();
    }

    assertEquals(
        "data kept coming after a pause", echo.closed.getNow(new IOException()).getMessage());
  }

  @Test
  void randomMessagesAtWorstCloseTheLink() {
    int closed = 0;
    for (long seed = 0; seed < 2000; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      SeededWire wire = new SeededWire(seed);
      Link[] link = wire.connect();
      Echo echo = new Echo(wire.loop, link[1]);
      Probe sender = new Probe(link[0]);
      for (int i = 0; i < 4; i++) {
        ByteBuffer message = sender.link.claim(random.nextInt(19));
        if (message != null) {
          while (message.hasRemaining()) {
            message.put(
                (byte)
                    (random.nextBoolean()
                        ? random.nextInt(3)
                        : random.nextInt(20) / 19 * random.nextInt()));
          }
          sender.link.send();
        }
      }
      wire.settle();
      if (echo.closed.isDone()) {
        assertInstanceOf(ProtocolException.class, echo.closed.join(), "seed " + seed);
        closed++;
      }
    }
    assertNotEquals(0, closed);
  }
}
