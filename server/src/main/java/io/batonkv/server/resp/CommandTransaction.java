package io.batonkv.server.resp;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.LoopTransaction;
import io.batonkv.client.internal.TransactionRun;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs commands as one transaction. Their replies are kept aside until it has committed. */
final class CommandTransaction implements LoopTransaction.Body {
  static final CallFailure TOO_MANY_KEYS =
      new CallFailure(
          CallFailure.Kind.INVALID,
          "a command or a transaction has at most "
              + Limits.MAX_TRANSACTION_KEYS
              + " keys in Baton");

  /** Of the values that it reads and makes, and of its replies. */
  private static final int MAX_BYTES = 64 << 20;

  /** Counted with each string of a reply, for all that lies between the strings. */
  private static final int FRAMING_BYTES = 64;

  /** Stands for a value that no command looks at. */
  private static final byte[] PRESENT = {};

  private final CommandClient client;
  private final List<Invocation> commands;
  private final boolean exec;
  private final RespWriter replies;

  /** The keys to read, each with whether its value is needed. */
  private final Map<ByteBuffer, Boolean> reads = new LinkedHashMap<>();

  /** What the present attempt has taken, or would have. */
  private long bytes;

  private boolean applied;
  private boolean starved;

  /** With {@code exec}, it checks the watched keys, and makes one array of the replies. */
  CommandTransaction(CommandClient client, List<Invocation> commands, boolean exec) {
    this.client = client;
    this.commands = commands;
    this.exec = exec;
    replies =
        new RespWriter(client.worker.loop.buffers(), length -> takeOrThrow(FRAMING_BYTES + length));
    replies.protocol = client.out.protocol;
  }

  /** The listener gets null once the replies are in the connection's output. It may run at once. */
  void start(Consumer<@Nullable CallFailure> listener) {
    planReads();
    if (reads.size() > Limits.MAX_TRANSACTION_KEYS) {
      listener.accept(TOO_MANY_KEYS);
      return;
    }
    new LoopTransaction(
            client.worker.session,
            failure ->
                client.guard(
                    () -> {
                      if (failure == null) {
                        client.out.take(replies);
                      }
                      listener.accept(failure);
                    }))
        .start(reads.keySet().stream().map(ByteBuffer::array).toList(), this);
  }

  long bytes() {
    return bytes;
  }

  /**
   * Whether it failed only since other connections had the memory. It then needs its {@link
   * #bytes}.
   */
  boolean wasStarved() {
    return starved && bytes <= MAX_BYTES;
  }

  @Override
  public byte[] keep(Call get) {
    if (applied) {
      beginAgain();
    }
    boolean needed = reads.getOrDefault(ByteBuffer.wrap(get.copyKey()), false);
    return needed && take(get.valueLength()) ? get.copyAnswer() : PRESENT;
  }

  @Override
  public void apply(TransactionRun run, List<TransactionRun.Access> read) {
    if (applied) {
      beginAgain();
    }
    applied = true;
    takeOrThrow(0);
    TransactionKeys keys = new TransactionKeys(run, client.worker.node.wallMs(), this::takeOrThrow);
    // Outside EXEC too: an expiry that the client has seen changed may be changed back.
    client.watchFailed |= reads.keySet().stream().anyMatch(key -> hasChanged(key, keys));
    if (exec) {
      if (client.watchFailed) {
        replies.nilArray();
        return;
      }
      replies.array(commands.size());
    }
    commands.forEach(command -> command.run(client, replies, keys));
  }

  @SuppressWarnings("ByteBufferBackingArray") // Each key wraps a whole array.
  private boolean hasChanged(ByteBuffer key, TransactionKeys keys) {
    CommandClient.Watched watched = client.watched.get(key);
    return watched != null && !watched.equals(keys.look(key.array()));
  }

  private void planReads() {
    if (exec) {
      client.watched.keySet().forEach(key -> reads.put(key, false));
    }
    SimpleCommand simple = new SimpleCommand();
    for (Invocation each : commands) {
      RespCommand.Reads needs = each.command().reads();
      if (needs == RespCommand.Reads.NOTHING || (simple.parse(each.words()) && simple.isBlind())) {
        continue;
      }
      for (byte[] key : each.keys()) {
        if (TransactionKeys.isPossible(key)) {
          reads.merge(ByteBuffer.wrap(key), needs == RespCommand.Reads.VALUE, Boolean::logicalOr);
        }
      }
    }
  }

  private void beginAgain() {
    applied = false;
    bytes = 0;
    replies.bytes.clear();
  }

  private boolean take(int more) {
    bytes += more;
    starved = starved || bytes > MAX_BYTES || !client.flow.affords(0);
    return !starved;
  }

  private void takeOrThrow(int more) {
    if (!take(more)) {
      throw new IllegalArgumentException(
          "the values that a command or a transaction reads, makes and replies with have at most "
              + MAX_BYTES
              + " bytes together in Baton");
    }
  }
}
