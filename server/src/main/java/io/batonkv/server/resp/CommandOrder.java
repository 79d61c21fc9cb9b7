package io.batonkv.server.resp;

import io.batonkv.client.internal.CallFailure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Has one connection's commands take effect in the order in which they came, whatever their keys.
 *
 * <p>Shards commit apart from each other, so a later write that was sent ahead of the answer to an
 * earlier one could be seen first, or survive a failover that the earlier must be retried through.
 * So only these are ever under way together, and each kind still shares its syncs:
 *
 * <ul>
 *   <li>writes on the {@link DirectPath}, which one log commits in order;
 *   <li>{@link KeyCalls} on one key, each of which names the one before it;
 *   <li>a <i>batch</i> of commands that came together, as one {@link CommandTransaction}.
 * </ul>
 */
final class CommandOrder {
  private static final int MAX_BATCH = 1024;

  private final CommandClient client;
  private final DirectPath.Lane direct;

  /** Commands that have been taken and not yet answered. */
  private final List<Invocation> batch = new ArrayList<>();

  private long batchBytes;

  /** Whether the batch is the commands of an EXEC. */
  private boolean exec;

  /** Whether the batch was refused as a whole, so that each command must get its own answer. */
  private boolean singly;

  /** The memory that the batch found it needs. */
  private long neededBytes;

  /** Gives the memory held by what is under way in the session. Null if nothing is. */
  private @Nullable LongSupplier running;

  /** What is running, if that is a walk. */
  private @Nullable KeyWalk walk;

  CommandOrder(CommandClient client) {
    this.client = client;
    direct = client.worker.direct.new Lane(client);
  }

  /** Whether every command that it has taken has been answered. */
  boolean isIdle() {
    return running == null && batch.isEmpty() && !exec && direct.isIdle();
  }

  /** Whether the store or the session has work of its that is yet to be answered. */
  boolean awaitsAnswers() {
    return !direct.isIdle() || (running != null && (walk == null || !walk.awaitsMemory()));
  }

  long heldBytes() {
    return batchBytes
        + client.queuedBytes
        + client.watchedBytes
        + (running == null ? 0 : running.getAsLong());
  }

  /**
   * Returns false if the command must be offered again later. The words are valid during the call.
   */
  boolean take(RespArguments words) {
    if (running != null || exec || singly || neededBytes > 0) {
      return false;
    }
    try {
      if (!client.rights.isUnlimited() || !client.isVouchedFor()) {
        CommandRules.check(client, new Invocation(CommandTable.find(words), words));
      }
      if (batch.isEmpty() && client.queued == null && client.authenticated) {
        DirectPath.Outcome outcome = direct.take(words);
        if (outcome != DirectPath.Outcome.DECLINED) {
          return outcome == DirectPath.Outcome.TAKEN;
        }
      }
      return take(CommandTable.find(words), words);
    } catch (RespError e) {
      if (!isIdle()) {
        return false;
      }
      refuse(words, e);
      return true;
    }
  }

  /** Goes on with what had to wait. No more commands are at hand to join the batch. */
  void proceed() {
    if (walk != null) {
      walk.proceed();
    } else {
      startBatch();
    }
  }

  private void startBatch() {
    if (running != null
        || (batch.isEmpty() && !exec)
        || !direct.isIdle()
        || (neededBytes > 0 && !client.flow.affords(neededBytes))) {
      return;
    }
    List<Invocation> commands = List.copyOf(singly ? batch.subList(0, 1) : batch);
    running = () -> 0;
    if (exec || !KeyCalls.tryStart(client, commands, () -> onAnswered(commands))) {
      CommandTransaction transaction = new CommandTransaction(client, commands, exec);
      running = () -> Math.max(neededBytes, transaction.bytes());
      transaction.start(failure -> onEnded(transaction, commands, failure));
    }
  }

  private boolean take(RespCommand command, RespArguments words) {
    if (!client.authenticated && !command.isOpenToStrangers()) {
      throw new RespError("NOAUTH Authentication required.");
    }
    client.tookWrite = command.kind() == RespCommand.Kind.WRITE;
    List<Invocation> queued = client.queued;
    if (queued != null
        && (command.kind() != RespCommand.Kind.CONTROL || command.name().equals("multi"))) {
      enqueue(queued, command, words);
    } else if (command.lastKey() != 0) {
      // A key that the batch has written has no version yet, which WATCH would need.
      if (batch.size() == MAX_BATCH
          || batchBytes >= RespParser.MAX_COMMAND_BYTES
          || (command.kind() == RespCommand.Kind.WATCH && !batch.isEmpty())) {
        return false;
      }
      batch.add(new Invocation(command, words.copy()));
      batchBytes += words.footprint();
    } else if (!isIdle()) {
      return false;
    } else if (command.kind() == RespCommand.Kind.WALK) {
      walk = new KeyWalk(client, new Invocation(command, words), () -> onAnswered(List.of()));
      running = walk::bytes;
      walk.step();
    } else if (command.name().equals("exec")) {
      beginExec();
    } else {
      new Invocation(command, words).run(client, client.out, null);
    }
    return true;
  }

  private void enqueue(List<Invocation> queued, RespCommand command, RespArguments words) {
    switch (command.kind()) {
      case READ, WRITE, LOCAL -> {}
      default ->
          throw new RespError(
              "ERR Command '" + command.name() + "' not allowed inside a transaction");
    }
    if (client.queuedBytes + words.footprint() > RespParser.MAX_COMMAND_BYTES) {
      throw new RespError(
          "ERR the commands of a transaction have at most "
              + RespParser.MAX_COMMAND_BYTES
              + " bytes in Baton");
    } else if (!client.spoiled) {
      queued.add(new Invocation(command, words.copy()));
      client.queuedBytes += words.footprint();
    }
    client.out.status("QUEUED");
  }

  private void refuse(RespArguments words, RespError error) {
    if (words.is(0, "exec")) {
      client.endMulti();
      client.out.error(
          "EXECABORT Transaction discarded because of: " + error.reply.replaceFirst("^ERR ", ""));
    } else {
      client.spoiled = client.queued != null;
      client.watchFailed |= words.is(0, "watch") && error.reply.matches("(?s)(NOPERM|TRYAGAIN) .*");
      client.out.error(error.reply);
    }
  }

  private void beginExec() {
    if (client.queued == null) {
      client.out.error("ERR EXEC without MULTI");
    } else if (client.spoiled) {
      client.endMulti();
      client.out.error("EXECABORT Transaction discarded because of previous errors.");
    } else {
      batch.addAll(client.queued);
      exec = true;
    }
  }

  private void onEnded(
      CommandTransaction transaction, List<Invocation> commands, @Nullable CallFailure failure) {
    boolean refused =
        failure != null
            && (failure.kind() == CallFailure.Kind.INVALID
                || failure.kind() == CallFailure.Kind.FULL);
    if (refused && !exec && commands.size() > 1) {
      singly = true;
      pause(0);
    } else if (refused && transaction.wasStarved()) {
      pause(Math.max(1, transaction.bytes()));
    } else {
      client.watchFailed |=
          failure != null && !exec && commands.get(0).command().kind() == RespCommand.Kind.WATCH;
      for (int i = 0; failure != null && i < (exec ? 1 : commands.size()); i++) {
        client.out.error(failure);
      }
      onAnswered(commands);
    }
  }

  private void onAnswered(List<Invocation> commands) {
    batch.subList(0, commands.size()).clear();
    if (exec) {
      exec = false;
      client.endMulti();
    }
    if (batch.isEmpty()) {
      batchBytes = 0;
      singly = false;
    }
    pause(0);
  }

  private void pause(long neededBytes) {
    this.neededBytes = neededBytes;
    running = null;
    walk = null;
    client.flow.resume();
  }
}
