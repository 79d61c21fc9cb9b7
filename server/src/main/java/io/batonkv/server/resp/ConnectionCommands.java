package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.access.Access;
import io.batonkv.server.config.SecretFile;
import io.batonkv.transport.connect.Login;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The commands that change or show the state of their own connection. */
final class ConnectionCommands {
  private static final int MAX_NAME_BYTES = 1024;

  /** What a watched key takes of the heap, apart from its bytes. */
  private static final int WATCH_BYTES = 160;

  private ConnectionCommands() {}

  static void multi(CommandContext c) {
    c.client().queued = new ArrayList<>();
    c.out().ok();
  }

  static void discard(CommandContext c) {
    if (c.client().queued == null) {
      throw new RespError("ERR DISCARD without MULTI");
    }
    c.client().endMulti();
    c.out().ok();
  }

  static void watch(CommandContext c) {
    CommandClient client = c.client();
    Map<ByteBuffer, CommandClient.Watched> added = new LinkedHashMap<>();
    for (int i = 1; i < c.words().count(); i++) {
      byte[] key = c.words().bytes(i);
      if (TransactionKeys.isPossible(key) && !client.watched.containsKey(ByteBuffer.wrap(key))) {
        added.put(ByteBuffer.wrap(key), c.keys().look(key));
      }
    }
    if (client.watched.size() + added.size() > Limits.MAX_TRANSACTION_KEYS) {
      client.watchFailed = true;
      throw new RespError("ERR " + CommandTransaction.TOO_MANY_KEYS.message());
    }
    client.watched.putAll(added);
    added.keySet().forEach(key -> client.watchedBytes += WATCH_BYTES + key.capacity());
    c.out().ok();
  }

  static void unwatch(CommandContext c) {
    // Inside MULTI this may run again, and each attempt must check the same keys.
    if (c.transaction() == null) {
      c.client().unwatch();
    }
    c.out().ok();
  }

  static void hello(CommandContext c) {
    RespArguments words = c.words();
    long protocol = words.count() == 1 ? c.out().protocol : words.tryInteger(1);
    if (protocol == RespArguments.NO_INTEGER && !words.is(1, Long.toString(protocol))) {
      throw new RespError("ERR Protocol version is not an integer or out of range");
    } else if (protocol != 2 && protocol != 3) {
      throw new RespError("NOPROTO unsupported protocol version");
    }
    int userWord = 0;
    String name = c.client().name;
    for (int i = 2; i < words.count(); i++) {
      if (words.is(i, "auth") && i + 2 < words.count()) {
        userWord = i + 1;
        i += 2;
      } else if (words.is(i, "setname") && ++i < words.count()) {
        name = printable(words, i, "Client names");
      } else {
        throw new RespError(
            "ERR Syntax error in HELLO option '"
                + words.quote(Math.min(i, words.count() - 1))
                + "'");
      }
    }
    if (userWord > 0) {
      logIn(c, words.text(userWord), userWord + 1);
    } else if (!c.client().authenticated) {
      throw new RespError(
          "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time");
    }
    c.client().name = name;
    c.out().protocol = (int) protocol;
    greet(c.out(), c.client().id);
  }

  static void auth(CommandContext c) {
    int count = c.words().count();
    if (count > 3) {
      throw RespError.syntax();
    } else if (count == 2 && !c.node().access().hasSecret()) {
      throw new RespError(
          "ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?");
    }
    logIn(c, count == 2 ? "default" : c.words().text(1), count - 1);
    c.out().ok();
  }

  static void reset(CommandContext c) {
    c.client().reset();
    c.out().status("RESET");
  }

  static void quit(CommandContext c) {
    c.client().quitting = true;
    c.out().ok();
  }

  static void ping(CommandContext c) {
    switch (c.words().count()) {
      case 1 -> c.out().status("PONG");
      case 2 -> c.out().bulk(c.words().bytes(1));
      default -> throw RespError.arity(c.name());
    }
  }

  static void select(CommandContext c) {
    checkDatabase(c.words().integer(1));
    c.out().ok();
  }

  static void checkDatabase(long index) {
    if (index != (int) index) {
      throw new RespError(
          "ERR value is out of range, value must between -2147483648 and 2147483647");
    } else if (index != 0) {
      throw new RespError("ERR DB index is out of range");
    }
  }

  static void getName(CommandContext c) {
    String name = c.client().name;
    c.out().bulk(name.isEmpty() ? null : name.getBytes(ISO_8859_1));
  }

  static void setName(CommandContext c) {
    c.client().name = printable(c.words(), 2, "Client names");
    c.out().ok();
  }

  static void setInfo(CommandContext c) {
    RespArguments words = c.words();
    if (words.is(2, "lib-name")) {
      c.client().libraryName = printable(words, 3, words.text(2));
    } else if (words.is(2, "lib-ver")) {
      c.client().libraryVersion = printable(words, 3, words.text(2));
    } else {
      throw new RespError("ERR Unrecognized option '" + words.quote(2) + "'");
    }
    c.out().ok();
  }

  static void describe(CommandContext c) {
    CommandClient client = c.client();
    long ageNs = client.worker.loop.nowNs() - client.usage.openedAtNs();
    c.out()
        .verbatim(
            "id=%d addr=%s name=%s age=%d idle=0 flags=N db=0 user=%s resp=%d lib-name=%s lib-ver=%s\n"
                .formatted(
                    client.id,
                    client.usage.address(),
                    client.name,
                    NANOSECONDS.toSeconds(ageNs),
                    client.userName(),
                    c.out().protocol,
                    client.libraryName,
                    client.libraryVersion));
  }

  static void ignoreSwitch(CommandContext c) {
    if (!c.words().is(2, "on") && !c.words().is(2, "off")) {
      throw RespError.syntax();
    }
    c.out().ok();
  }

  /** A user's secret names its user, so it is good as the default user's password too. */
  private static void logIn(CommandContext c, String user, int passwordWord) {
    Access access = c.node().access();
    if (!access.hasSecret() && user.equals("default")) {
      return;
    }
    Login login =
        access.hasSecret() && c.words().length(passwordWord) <= SecretFile.MAX_FILE_BYTES
            ? access.logIn(c.words().bytes(passwordWord), c.client().usage.address())
            : null;
    Rights rights = login == null ? null : access.rightsOf(login);
    if (rights == null && access.hasSecret() && !access.knowsItsUsers()) {
      throw CommandRules.cannotVouch();
    } else if (login == null
        || rights == null
        || !(user.equals("default") || (!user.isEmpty() && user.equals(login.user())))) {
      throw new RespError("WRONGPASS invalid username-password pair or user is disabled.");
    }
    c.client().logIn(login, rights);
  }

  private static void greet(RespWriter out, long id) {
    out.map(7);
    List.of("server", "baton", "version", InfoCommands.REDIS_VERSION, "proto").forEach(out::bulk);
    out.integer(out.protocol);
    out.bulk("id");
    out.integer(id);
    List.of("mode", "standalone", "role", "master", "modules").forEach(out::bulk);
    out.array(0);
  }

  private static String printable(RespArguments words, int word, String what) {
    if (words.length(word) > MAX_NAME_BYTES) {
      throw new RespError("ERR " + what + " cannot have more than " + MAX_NAME_BYTES + " bytes");
    } else if (words.quote(word, MAX_NAME_BYTES).chars().anyMatch(c -> c < '!' || c > '~')) {
      throw new RespError(
          "ERR " + what + " cannot contain spaces, newlines or special characters.");
    }
    return words.text(word);
  }
}
