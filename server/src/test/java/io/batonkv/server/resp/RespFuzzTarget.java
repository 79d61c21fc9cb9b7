package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.access.TestAccess;
import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.server.serve.SeededNode;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/**
 * Parses one connection's bytes, and runs their commands on a node. The parts are the pieces in
 * which the bytes arrive, which must make no difference. Each command must get one well-formed
 * reply.
 */
public final class RespFuzzTarget implements FuzzTarget, CommandClient.Flow {
  /** A worker's dialler must have one. A node that is alone dials nobody, so it only sleeps. */
  private static final LoopThread IDLE_THREAD = new LoopThread("test-idle");

  /** A SETRANGE beyond this is passed over, since it rightly takes that much memory. */
  private static final int MAX_OFFSET = 4096;

  private static final int MAX_WAIT_MS = 1000;

  /** The error is empty if there is none. */
  private record Parsed(List<RespArguments> commands, String error) {
    List<List<String>> words() {
      return commands.stream()
          .map(each -> IntStream.range(0, each.count()).mapToObj(each::text).toList())
          .toList();
    }
  }

  @Override
  public List<List<byte[]>> soundInputs() {
    List<List<byte[]>> inputs = new ArrayList<>();
    inputs.add(
        pieces(
            "HELLO 3 SETNAME me\r\nSET k \"a\\x41\\n\" EX 9\nSET 'i\\'' 1.5\n",
            "SCAN 0 MATCH [a-k]* COUNT 9 TYPE string\nINFO server\nTIME\n",
            "COMMAND INFO get\nCOMMAND DOCS set\nCLIENT INFO\nQUIT\n"));
    RandomCommands commands = new RandomCommands(new SplittableRandom(1));
    for (int i = 0; i < 20; i++) {
      StringBuilder bytes = new StringBuilder();
      for (int episodes = 0; episodes < 10; episodes++) {
        for (List<String> words : commands.nextEpisode()) {
          // The longest keys and values would only slow the fuzzer down.
          bytes.append(
              RespTestClient.encode(words).replace("$1024\r\n" + "L".repeat(1024), "$1\r\nL"));
        }
      }
      inputs.add(pieces(bytes.substring(0, i), bytes.substring(i)));
    }
    return inputs;
  }

  @Override
  public boolean accepts(List<byte[]> parts) throws IOException {
    ByteArrayOutputStream whole = new ByteArrayOutputStream();
    parts.forEach(whole::writeBytes);
    Parsed inPieces = parse(parts);
    Parsed atOnce = parse(List.of(whole.toByteArray()));
    assertEquals(atOnce.words(), inPieces.words());
    assertEquals(atOnce.error, inPieces.error);
    run(atOnce.commands.stream().filter(each -> !makesALargeValue(each)).toList());
    return atOnce.error.isEmpty();
  }

  @Override
  public boolean affords(long bytes) {
    return true;
  }

  @Override
  public void resume() {}

  private static Parsed parse(List<byte[]> pieces) {
    RespParser parser = new RespParser();
    List<RespArguments> commands = new ArrayList<>();
    byte[] unread = {};
    try {
      for (byte[] piece : pieces) {
        int from = unread.length;
        unread = Arrays.copyOf(unread, from + piece.length);
        System.arraycopy(piece, 0, unread, from, piece.length);
        for (from = 0; parser.parse(unread, from, unread.length, true); parser.reset()) {
          if (parser.arguments().count() > 0) {
            commands.add(parser.arguments().copy());
          }
          from += parser.length();
        }
        assertTrue(parser.length() <= RespParser.MAX_COMMAND_BYTES, "the room that it asks for");
        unread = Arrays.copyOfRange(unread, from, unread.length);
      }
      return new Parsed(commands, "");
    } catch (ProtocolException e) {
      return new Parsed(commands, e.getMessage());
    }
  }

  /** Offers the commands as a connection does. */
  private void run(List<RespArguments> commands) throws IOException {
    try (SeededNode node = new SeededNode(1, RegionMemory.BLOCK_BYTES, 2, ScheduleSettings.OFF)) {
      CommandClient client = new CommandClient(workerOn(node), this, 1, "memory");
      CommandOrder order = new CommandOrder(client);
      int taken = 0;
      for (int ms = 0; !order.isIdle() || (taken < commands.size() && !client.quitting); ms++) {
        assertTrue(ms < MAX_WAIT_MS, "command " + taken + " waits for ever");
        while (taken < commands.size() && !client.quitting && order.take(commands.get(taken))) {
          taken++;
          ms = 0;
        }
        order.proceed();
        node.settle();
        node.wire.advance(MILLISECONDS.toNanos(1));
      }
      ByteQueue out = client.out.bytes;
      InputStream replies =
          new ByteArrayInputStream(Rig.copy(out.buffer(), out.head(), out.size()));
      for (int i = 0; i < taken; i++) {
        RespTestClient.read(replies);
      }
      assertEquals(0, replies.available(), "bytes behind the last reply");
    }
  }

  static RespWorker workerOn(SeededNode node) {
    RespNode facts =
        new RespNode(
            new DialSettings("tcp", Credentials.NONE, DialSettings.DEFAULT_TIMEOUT, 1),
            TestAccess.open(),
            node::greeting,
            () -> {
              throw new AssertionError("a node that is alone has no other to look for");
            },
            node::nowMs,
            new NodeStats(Long.MAX_VALUE),
            metric -> 1,
            Map.of("databases", "1"),
            1,
            Long.MAX_VALUE);
    return new RespWorker(
        node.respHost(IDLE_THREAD),
        facts,
        new ConnectionMemory(Long.MAX_VALUE),
        new AtomicInteger(),
        1);
  }

  private static boolean makesALargeValue(RespArguments words) {
    long offset = words.count() == 4 && words.is(0, "setrange") ? words.tryInteger(2) : 0;
    return offset > MAX_OFFSET && offset < Limits.MAX_VALUE_BYTES;
  }

  private static List<byte[]> pieces(String... texts) {
    return Arrays.stream(texts).map(text -> text.getBytes(ISO_8859_1)).toList();
  }
}
