package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * Links in memory and virtual time, where a seed decides what happens next: which message arrives,
 * which cache line of a READ is copied, and when a link pushes back. It fails the test if a message
 * finds no receive waiting.
 */
public final class SeededWire {
  private static final int LINE_BYTES = 64;

  public final Loop loop = new Loop(() -> this.nowNs);
  private final SplittableRandom random;
  private final List<End> ends = new ArrayList<>();
  private final Map<Long, ByteBuffer> exposed = new HashMap<>();
  private RegionMemory region;
  private long nowNs;
  private long nextAddress;
  private int slicesOut;
  private int tornReads;
  private boolean hasDatagrams;
  private double faultShare;

  /** Every datagram that was sent, for a test to replay or to spoil. */
  public final List<Datagram> datagramsSent = new ArrayList<>();

  public SeededWire(long seed) {
    random = new SplittableRandom(seed);
  }

  /** What READs of the region see from now on. */
  public void expose(RegionMemory region) {
    this.region = region;
  }

  /**
   * Gives new links datagrams. They overtake each other, and this share is lost, as is repeated.
   */
  public void carryDatagrams(double faultShare) {
    hasDatagrams = true;
    this.faultShare = faultShare;
  }

  /** Two ends of a new link. */
  public End[] connect() {
    End[] pair = {new End(), new End()};
    pair[0].peer = pair[1];
    pair[1].peer = pair[0];
    if (hasDatagrams) {
      random.nextBytes(pair[0].key);
      pair[1].key = pair[0].key;
    }
    ends.addAll(List.of(pair));
    return pair;
  }

  public void advance(long ns) {
    nowNs += ns;
  }

  /** Runs the loop and then one event. Returns false if there was nothing to do. */
  public boolean step() {
    int work = loop.doWork();
    return stepOneEnd() || work > 0;
  }

  /** The same without the loop, whose deferred work is left waiting. */
  public boolean stepOneEnd() {
    List<End> ready = ends.stream().filter(End::hasWork).toList();
    if (!ready.isEmpty()) {
      ready.get(random.nextInt(ready.size())).step();
    }
    return !ready.isEmpty();
  }

  public void settle() {
    for (int steps = 0; step(); steps++) {
      assertTrue(steps < 10_000_000, "the links never fall quiet");
    }
  }

  public int slicesOut() {
    return slicesOut;
  }

  /**
   * READs that returned bytes which the memory held neither when they began nor when they ended.
   */
  public int tornReads() {
    return tornReads;
  }

  /** What one end sent. */
  public record Datagram(End from, ByteBuffer bytes) {
    /** Hands a copy to the other end now. */
    public void deliver() {
      from.peer.receive(bytes);
    }
  }

  private record HeapSlice(ByteBuffer bytes, long address, int key) implements Slice {}

  /** One end of a link. */
  public final class End implements Link, Transfers {
    /** Each returns true once it is done. */
    private final Queue<BooleanSupplier> posted = new ArrayDeque<>();

    private End peer;
    private Listener listener;
    private ByteBuffer claimed;
    private int messagesOut;
    private boolean refused;
    private boolean awaitsExposed;
    private boolean frozen;
    private boolean closed;
    private byte[] key = new byte[DatagramPath.KEY_BYTES];
    private DatagramPath.Receiver receiver;
    private final List<Datagram> datagramsOut = new ArrayList<>();
    private final DatagramPath path = hasDatagrams ? new Path() : null;
    public int messagesSent;
    public int refreshes;

    /** While set, the datagrams that this end sends are lost. */
    public boolean mute;

    /** Takes a datagram that names this end, from anyone. */
    public void receive(ByteBuffer datagram) {
      if (receiver != null && !closed) {
        receiver.onDatagram(datagram, 0, datagram.capacity());
      }
    }

    @Override
    public DatagramPath datagrams() {
      return path;
    }

    /** While frozen, nothing that this end has posted moves. */
    public void freeze(boolean frozen) {
      this.frozen = frozen;
    }

    @Override
    public void start(Listener listener) {
      this.listener = listener;
    }

    @Override
    public int messageBytes() {
      return 2048;
    }

    @Override
    public int receives() {
      return 8;
    }

    @Override
    public ByteBuffer claim(int bytes) {
      assertTrue(bytes <= messageBytes());
      claimed = refuses() ? null : ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
      return claimed;
    }

    @Override
    public void send() {
      ByteBuffer message = claimed;
      assertFalse(message.hasRemaining());
      assertTrue(++messagesOut <= receives(), "a SEND with no receive waiting");
      messagesSent++;
      posted.add(
          () -> {
            messagesOut--;
            if (!peer.closed) {
              peer.listener.onMessage(message, 0, message.capacity());
            }
            return true;
          });
    }

    @Override
    public void flush() {}

    @Override
    public OneSided oneSided() {
      return region == null ? null : this;
    }

    @Override
    public String peer() {
      return "memory";
    }

    @Override
    public void close() {
      closed = true;
      posted.clear();
      posted.add(
          () -> {
            if (!peer.closed) {
              peer.closed = true;
              peer.posted.clear();
              peer.listener.onClosed(new EOFException("the peer closed the connection"));
            }
            return true;
          });
    }

    @Override
    public Slice take(int bytes) {
      if (refuses()) {
        return null;
      }
      slicesOut++;
      return new HeapSlice(ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN), ++nextAddress, 0);
    }

    @Override
    public Slice expose() {
      // One for all links: the least that a real pool can shrink to.
      awaitsExposed = !exposed.isEmpty();
      Slice slice = exposed.isEmpty() ? take(MAX_BYTES) : null;
      if (slice != null) {
        exposed.put(slice.address(), slice.bytes());
      }
      return slice;
    }

    @Override
    public void release(Slice slice) {
      slicesOut--;
      if (exposed.remove(slice.address()) != null) {
        ends.forEach(end -> end.refused |= end.awaitsExposed);
      }
    }

    @Override
    public void readRegion(Slice into, int length, long offset, Completion done, long token) {
      ByteBuffer source = region.pieceAt(offset).slice(RegionMemory.withinPiece(offset), length);
      List<Integer> lines =
          new ArrayList<>(IntStream.range(0, (length - 1) / LINE_BYTES + 1).boxed().toList());
      byte[] before = Rig.copy(source, 0, length);
      posted.add(
          () -> {
            int at = lines.remove(random.nextInt(lines.size())) * LINE_BYTES;
            into.bytes().put(at, source, at, Math.min(LINE_BYTES, length - at));
            if (!lines.isEmpty()) {
              return false;
            }
            byte[] seen = Rig.copy(into.bytes(), 0, length);
            if (!Arrays.equals(seen, before) && !Arrays.equals(seen, Rig.copy(source, 0, length))) {
              tornReads++;
            }
            done.onComplete(into, token);
            return true;
          });
    }

    @Override
    public void read(Slice into, int length, long address, int key, Completion done, long token) {
      posted.add(
          () -> {
            into.bytes().put(0, exposed.get(address), 0, length);
            done.onComplete(into, token);
            return true;
          });
    }

    @Override
    public void write(Slice from, int length, long address, int key, Completion done, long token) {
      posted.add(
          () -> {
            exposed.get(address).put(0, from.bytes(), 0, length);
            done.onComplete(from, token);
            return true;
          });
    }

    private boolean refuses() {
      boolean refuse = closed || random.nextInt(16) == 0;
      refused |= refuse;
      return refuse;
    }

    private boolean hasWork() {
      return !frozen && (!posted.isEmpty() || !datagramsOut.isEmpty() || (refused && !closed));
    }

    private void step() {
      if (!datagramsOut.isEmpty() && (posted.isEmpty() || random.nextBoolean())) {
        datagramsOut.remove(random.nextInt(datagramsOut.size())).deliver();
        return;
      }
      if (refused && !closed && (posted.isEmpty() || random.nextBoolean())) {
        refused = false;
        listener.onWritable();
        return;
      }
      BooleanSupplier head = posted.element();
      if (head.getAsBoolean()) {
        posted.remove(head);
      }
    }

    private final class Path implements DatagramPath {
      private ByteBuffer datagram;

      @Override
      public void start(Receiver to) {
        receiver = to;
      }

      @Override
      public byte[] key() {
        return key;
      }

      @Override
      public int maxBytes() {
        return 1020;
      }

      @Override
      public ByteBuffer claim(int bytes) {
        assertTrue(bytes <= maxBytes());
        datagram = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
        return datagram;
      }

      @Override
      public void send() {
        Datagram sent = new Datagram(End.this, datagram);
        datagramsSent.add(sent);
        if (!mute && random.nextDouble() >= faultShare) {
          datagramsOut.add(sent);
          if (random.nextDouble() < faultShare) {
            datagramsOut.add(sent);
          }
        }
      }

      @Override
      public void refresh() {
        refreshes++;
      }

      @Override
      public long portBusyNs() {
        return 0;
      }
    }
  }
}
