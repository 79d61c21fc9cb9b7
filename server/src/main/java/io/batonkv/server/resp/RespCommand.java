package io.batonkv.server.resp;

import java.util.function.Consumer;

/**
 * One entry of the {@link CommandTable}.
 *
 * @param name in lower case; a subcommand's is as in {@code client|id}
 * @param arity how many words it has, or if negative, at least
 * @param lastKey the word that is its last key, or 0 for none, or -1 for the last word
 * @param keyStep from one key to the next, starting at the first argument
 */
record RespCommand(
    String name,
    int arity,
    Kind kind,
    int lastKey,
    int keyStep,
    Reads reads,
    Consumer<CommandContext> body) {

  /** When it runs. */
  enum Kind {
    /** In a transaction, which it may share with its neighbours. */
    READ,
    WRITE,
    /** As READ, but only at the start of the transaction, and never inside MULTI. */
    WATCH,
    /** Once the commands before it have ended, or else at EXEC. */
    LOCAL,
    /** As LOCAL, but never inside MULTI. */
    LOGIN,
    /** As LOCAL, but at once even inside MULTI. */
    CONTROL,
    /** Over all keys, and so in no transaction. */
    WALK
  }

  /** What it needs to know of its keys. */
  enum Reads {
    NOTHING,
    PRESENCE,
    VALUE
  }

  boolean takes(int words) {
    return arity < 0 ? words >= -arity : words == arity;
  }

  boolean isOpenToStrangers() {
    return kind == Kind.LOGIN || name.equals("quit") || name.equals("reset");
  }
}
