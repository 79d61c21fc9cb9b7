package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;

/**
 * Recognises the commands that are one of Baton's own operations, on the key that is their first
 * argument. It is reused, and allocates nothing. Whatever is odd or wrong is not simple.
 */
final class SimpleCommand {
  /** How a write's outcome is told. */
  enum Form {
    OK_OR_NIL,
    ONE_OR_ZERO,
    NUMBER;

    void write(RespWriter out, boolean done, long number) {
      if (this != OK_OR_NIL) {
        out.integer(this == NUMBER ? number : done ? 1 : 0);
      } else if (done) {
        out.ok();
      } else {
        out.nil();
      }
    }
  }

  private static final int MS_PER_SECOND = 1000;

  Operation operation = Operation.GET;
  Form form = Form.OK_OR_NIL;
  long argument;
  long ttlMs;

  // In the array of the command's words.
  int valueOffset;
  int valueLength;

  /** Returns whether the command is simple. If so, the fields describe it. */
  boolean parse(RespArguments words) {
    int count = words.count();
    if (count < 2 || !Limits.isEntry(words.length(1), 0)) {
      return false;
    }
    ttlMs = 0;
    valueOffset = 0;
    valueLength = 0;
    argument = Request.ANY_VERSION;
    if (count == 2) {
      return parseKeyOnly(words);
    } else if (words.is(0, "set")) {
      return put(words, 2, Form.OK_OR_NIL) && parseSetOptions(words);
    } else if (count == 3) {
      return parseOneArgument(words);
    }
    return count == 4
        && (words.is(0, "setex") || words.is(0, "psetex"))
        && parseTtl(words, 2, words.is(0, "setex"))
        && put(words, 3, Form.OK_OR_NIL);
  }

  byte flags() {
    return operation == Operation.INCREMENT ? Request.STRICT : 0;
  }

  /** Whether its outcome is the same whatever the key held. */
  boolean isBlind() {
    return operation == Operation.PUT && argument == Request.ANY_VERSION;
  }

  private boolean parseKeyOnly(RespArguments words) {
    if (words.is(0, "get")) {
      operation = Operation.GET;
      argument = 0;
      return true;
    } else if (words.is(0, "del") || words.is(0, "unlink")) {
      return become(Operation.DELETE, Form.ONE_OR_ZERO);
    }
    argument = words.is(0, "incr") ? 1 : -1;
    return (argument == 1 || words.is(0, "decr")) && become(Operation.INCREMENT, Form.NUMBER);
  }

  private boolean parseOneArgument(RespArguments words) {
    if (words.is(0, "setnx")) {
      argument = Request.NO_VERSION;
      return put(words, 2, Form.ONE_OR_ZERO);
    } else if (words.is(0, "expire") || words.is(0, "pexpire")) {
      return parseTtl(words, 2, words.is(0, "expire"))
          && become(Operation.EXPIRE, Form.ONE_OR_ZERO);
    } else if (words.is(0, "incrby") || words.is(0, "decrby")) {
      long delta = words.tryInteger(2);
      argument = words.is(0, "incrby") ? delta : -delta;
      return delta != RespArguments.NO_INTEGER && become(Operation.INCREMENT, Form.NUMBER);
    }
    return false;
  }

  private boolean parseSetOptions(RespArguments words) {
    for (int i = 3; i < words.count(); i++) {
      boolean seconds = words.is(i, "ex");
      if (words.is(i, "nx")) {
        argument = Request.NO_VERSION;
      } else if (!(seconds || words.is(i, "px"))
          || ttlMs != 0
          || ++i == words.count()
          || !parseTtl(words, i, seconds)) {
        return false;
      }
    }
    return true;
  }

  private boolean parseTtl(RespArguments words, int word, boolean seconds) {
    long unitMs = seconds ? MS_PER_SECOND : 1;
    long units = words.tryInteger(word);
    ttlMs = units * unitMs;
    return units > 0 && units <= Limits.MAX_TTL_MS / unitMs;
  }

  private boolean put(RespArguments words, int word, Form form) {
    valueOffset = words.offset(word);
    valueLength = words.length(word);
    return become(Operation.PUT, form);
  }

  private boolean become(Operation operation, Form form) {
    this.operation = operation;
    this.form = form;
    return true;
  }
}
