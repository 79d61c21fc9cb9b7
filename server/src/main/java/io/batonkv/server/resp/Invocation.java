package io.batonkv.server.resp;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A command and its words, which are as many as it takes. */
record Invocation(RespCommand command, RespArguments words) {
  /** Writes exactly one reply. */
  void run(CommandClient client, RespWriter out, @Nullable TransactionKeys keys) {
    int start = out.bytes.size();
    try {
      command.body().accept(new CommandContext(command.name(), words, client, out, keys));
    } catch (RespError e) {
      out.bytes.truncate(start);
      out.error(e.reply);
    }
  }

  List<byte[]> keys() {
    List<byte[]> keys = new ArrayList<>();
    int last = command.lastKey() < 0 ? words.count() - 1 : command.lastKey();
    for (int word = 1; word <= last; word += command.keyStep()) {
      keys.add(words.bytes(word));
    }
    return keys;
  }
}
