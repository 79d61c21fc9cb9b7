package io.batonkv.server.resp;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Runs {@link SimpleCommand}s that all write one key. The session keeps those in order without a
 * transaction, so a busy key is never locked, and its writes share syncs across connections.
 */
final class KeyCalls {
  private final CommandClient client;
  private final Runnable onDone;
  private final List<Call> calls = new ArrayList<>();
  private final List<SimpleCommand.Form> forms = new ArrayList<>();
  private int unfinished;

  private KeyCalls(CommandClient client, Runnable onDone) {
    this.client = client;
    this.onDone = onDone;
  }

  /** Returns false, having done nothing, unless the commands are of that kind. */
  static boolean tryStart(CommandClient client, List<Invocation> commands, Runnable onDone) {
    KeyCalls run = new KeyCalls(client, onDone);
    SimpleCommand simple = new SimpleCommand();
    byte[] key = commands.get(0).words().bytes(1);
    for (Invocation each : commands) {
      RespArguments words = each.words();
      if (!simple.parse(words)
          || !simple.operation.isWrite()
          || !Arrays.equals(key, words.bytes(1))) {
        return false;
      }
      run.forms.add(simple.form);
      run.calls.add(
          new Call(call -> client.guard(run::onAnswer))
              .prepare(simple.operation, simple.argument, simple.ttlMs)
              .flag(simple.flags())
              .key(key)
              .value(ByteBuffer.wrap(words.array(), simple.valueOffset, simple.valueLength))
              .orderWith(client.id));
    }
    run.unfinished = commands.size();
    run.calls.forEach(client.worker.session::submit);
    return true;
  }

  private void onAnswer() {
    if (--unfinished > 0) {
      return;
    }
    for (int i = 0; i < calls.size(); i++) {
      Call call = calls.get(i);
      CallFailure failure = call.failure();
      if (failure == null) {
        forms.get(i).write(client.out, call.found(), call.number());
      } else {
        client.out.error(failure);
      }
    }
    onDone.run();
  }
}
