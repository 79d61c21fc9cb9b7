package io.batonkv.server.resp;

/** Ends a command that has changed nothing. The message is its reply, and begins with a code. */
final class RespError extends RuntimeException {
  static final String NOT_AN_INTEGER = "ERR value is not an integer or out of range";
  static final String OVERFLOW = "ERR increment or decrement would overflow";

  private static final long serialVersionUID = 1;

  final String reply;

  RespError(String reply) {
    super(reply, null, false, false);
    this.reply = reply;
  }

  static RespError syntax() {
    return new RespError("ERR syntax error");
  }

  static RespError arity(String command) {
    return new RespError("ERR wrong number of arguments for '" + command + "' command");
  }
}
