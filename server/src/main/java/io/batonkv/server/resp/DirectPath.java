package io.batonkv.server.resp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.ByteQueue;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/** Takes {@link SimpleCommand}s straight to the worker's store. It allocates nothing. */
final class DirectPath {
  private static final int MAX_VALUE_BYTES = 128 << 10;
  private static final int MAX_WRITES_PER_CONNECTION = 1024;
  private static final long MAP_OF_ANY_EPOCH = Long.MAX_VALUE;

  /** What became of a command. */
  enum Outcome {
    TAKEN,
    /** It can be taken once the connection's earlier writes are answered. */
    WAIT,
    /** It has had no effect, and must go another way. */
    DECLINED
  }

  private final RespHost.Shortcut store;
  private final ObjIntConsumer<long[]> prefetch;
  private final RespParser preview = new RespParser();
  private final long[] keyHashes = new long[Table.MAX_PREFETCH];
  private final SimpleCommand command = new SimpleCommand();
  private final Request request = new Request();
  private final ByteBuffer bytes =
      ByteBuffer.allocate(Request.MAX_HEAD_BYTES + MAX_VALUE_BYTES).order(LITTLE_ENDIAN);
  private final ArrayDeque<DirectWrite> spare = new ArrayDeque<>();

  // No write is sent twice, so one writer serves for all.
  private final long writer;
  private long sequence;

  DirectPath(RespHost host, SessionIdentity identity) {
    store = host.shortcut();
    prefetch = host.prefetch();
    writer = identity.id() | 1;
    sequence = Math.min(identity.clockOriginNs(), Request.MAX_SEQUENCE / 2);
  }

  /**
   * Has the store fetch the buckets for the commands at the head of the bytes, so that their cache
   * misses overlap. Returns for how many.
   */
  int prefetch(ByteQueue in) {
    byte[] array = in.buffer().array();
    int at = in.head();
    int end = at + in.size();
    int count = 0;
    try {
      // To parse an inline command would change its bytes.
      while (count < keyHashes.length
          && at < end
          && array[at] == '*'
          && preview.parse(array, at, end, true)
          && preview.arguments().count() > 1
          && Limits.isEntry(preview.arguments().length(1), 0)) {
        keyHashes[count++] =
            Hash.ofKey(in.buffer(), preview.arguments().offset(1), preview.arguments().length(1));
        at += preview.length();
        preview.reset();
      }
    } catch (ProtocolException leftToTheConnection) {
      count = 0;
    }
    preview.reset();
    prefetch.accept(keyHashes, count);
    return count;
  }

  /** Returns the hash of the key. */
  private long encode(RespArguments words) {
    int keyLength = words.length(1);
    int at =
        Request.putHeader(
            bytes,
            0,
            command.operation,
            command.flags(),
            keyLength,
            command.argument,
            command.ttlMs);
    if (command.operation.isWrite()) {
      at = Request.putSequence(bytes, at, writer, ++sequence, MAP_OF_ANY_EPOCH);
    }
    System.arraycopy(words.array(), words.offset(1), bytes.array(), at, keyLength);
    System.arraycopy(
        words.array(), command.valueOffset, bytes.array(), at + keyLength, command.valueLength);
    try {
      request.wrap(bytes, 0, at + keyLength + command.valueLength);
    } catch (ProtocolException e) {
      throw new AssertionError("a simple command is within every limit", e);
    }
    return Hash.ofKey(bytes, at, keyLength);
  }

  /** One connection's use of the path, and the target of its GETs. */
  final class Lane implements ReplyTarget {
    private final CommandClient client;
    private final RespWriter out;

    /** Oldest first. The store commits them in this order, so many can share a sync. */
    private final ArrayDeque<DirectWrite> writes = new ArrayDeque<>(0);

    // Of the GET in hand.
    private Status status = Status.OK;
    private int valueEnd;

    Lane(CommandClient client) {
      this.client = client;
      out = client.out;
    }

    boolean isIdle() {
      return writes.isEmpty();
    }

    Outcome take(RespArguments words) {
      if (!command.parse(words) || command.valueLength > MAX_VALUE_BYTES) {
        return Outcome.DECLINED;
      } else if (writes.size() == MAX_WRITES_PER_CONNECTION) {
        return Outcome.WAIT;
      }
      boolean taken =
          command.operation.isWrite() ? write(encode(words)) : isIdle() && get(encode(words));
      return taken ? Outcome.TAKEN : Outcome.DECLINED;
    }

    private boolean get(long keyHash) {
      status = Status.MOVED;
      store.tryExecute(request, keyHash, this, client.usage);
      switch (status) {
        case OK, EXPIRING -> {
          out.bytes.truncate(valueEnd);
          out.endLine();
        }
        case ABSENT -> out.nil();
        default -> {
          return false;
        }
      }
      return true;
    }

    private boolean write(long keyHash) {
      DirectWrite write = spare.isEmpty() ? new DirectWrite() : spare.removeLast();
      store.tryExecute(request, keyHash, write, client.usage);
      if (!write.postponed) {
        spare.addLast(write);
        return false;
      }
      write.lane = this;
      write.form = command.form;
      writes.addLast(write);
      client.tookWrite = true;
      return true;
    }

    private void onAnswer() {
      while (!writes.isEmpty() && !writes.getFirst().postponed) {
        DirectWrite write = writes.removeFirst();
        try {
          write.tell(out);
        } catch (OutOfMemoryError e) {
          client.onHeapFull();
        }
        write.lane = null;
        spare.addLast(write);
      }
      client.flow.resume();
    }

    /** Has the store copy the value to its place in the connection's output. */
    @Override
    public int reply(Status status, long number, int payloadBytes) {
      this.status = status;
      if (status != Status.OK && status != Status.EXPIRING) {
        return 0;
      }
      int valueBytes = payloadBytes - (status == Status.EXPIRING ? Reply.EXPIRY_BYTES : 0);
      out.beginBulk(valueBytes);
      valueEnd = out.bytes.size() + valueBytes;
      return begin(payloadBytes + 2);
    }

    @Override
    public int begin(int length) {
      return out.bytes.extend(length);
    }

    @Override
    public ByteBuffer buffer() {
      return out.bytes.buffer();
    }

    @Override
    public boolean admits(int length) {
      return true;
    }

    @Override
    public boolean hasRoomFor(int length) {
      return client.flow.affords(length);
    }

    @Override
    public boolean mayWait() {
      return false;
    }

    @Override
    public long postpone() {
      return 0;
    }

    @Override
    public void replyLater(long ticket, Status status, long number) {
      // A GET that was postponed has been declined, and is asked again by another way.
    }
  }

  /** The target of one write. A reply that comes at once says that the store did not take it. */
  private final class DirectWrite implements ReplyTarget {
    @Nullable Lane lane;
    SimpleCommand.Form form = SimpleCommand.Form.OK_OR_NIL;
    boolean postponed;
    private Status status = Status.OK;
    private long number;

    void tell(RespWriter out) {
      switch (status) {
        case OK, ABSENT, CONFLICT -> form.write(out, status == Status.OK, number);
        case NOT_A_NUMBER -> out.error(CallFailure.NOT_A_NUMBER);
        case OVERFLOW -> out.error(CallFailure.OVERFLOW);
        case FULL -> out.error(CallFailure.full(number));
        default ->
            out.error(CallFailure.outcomeUnknown("the node stopped serving the key's shard"));
      }
    }

    @Override
    public int reply(Status status, long number, int payloadBytes) {
      if (status == Status.FORGOTTEN && number < Request.MAX_SEQUENCE / 2) {
        sequence = Math.max(sequence, number);
      }
      return 0;
    }

    @Override
    public int begin(int length) {
      throw new AssertionError("the reply to a write has no payload");
    }

    @Override
    public ByteBuffer buffer() {
      return bytes;
    }

    @Override
    public boolean admits(int length) {
      return true;
    }

    @Override
    public boolean mayWait() {
      return false;
    }

    @Override
    public long postpone() {
      postponed = true;
      return 0;
    }

    @Override
    public void replyLater(long ticket, Status status, long number) {
      this.status = status;
      this.number = number;
      postponed = false;
      requireNonNull(lane).onAnswer();
    }
  }
}
