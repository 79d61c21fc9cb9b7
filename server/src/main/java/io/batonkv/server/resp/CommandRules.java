package io.batonkv.server.resp;

import io.batonkv.server.access.Access;
import java.nio.ByteBuffer;

/**
 * Which commands a user may send. The port runs them with the node's own rights, so this is their
 * only check.
 */
final class CommandRules {
  private CommandRules() {}

  /** Throws {@link RespError} unless it may. A walk is checked again once its pattern is known. */
  static void check(CommandClient client, Invocation invocation) {
    RespCommand command = invocation.command();
    boolean writes =
        switch (command.kind()) {
          case WRITE -> true;
          case WALK -> command.name().startsWith("flush");
          case READ, WATCH, LOCAL, LOGIN, CONTROL -> false;
        };
    if (writes && !client.rights.mayWrite()) {
      throw new RespError(
          "NOPERM User %s has no permissions to run the '%s' command"
              .formatted(client.userName(), command.name()));
    }
    if (!client.rights.seesAllKeys()) {
      invocation.keys().forEach(key -> checkKeys(client, key));
    }
    // MULTI and DISCARD only decide how later commands run, so to refuse them would misplace those.
    boolean frames = command.kind() == RespCommand.Kind.CONTROL && !command.name().equals("exec");
    if (!frames && !command.isOpenToStrangers() && !client.isVouchedFor()) {
      throw cannotVouch();
    }
  }

  static RespError cannotVouch() {
    return new RespError("TRYAGAIN " + Access.cannotVouch().getMessage());
  }

  /** Throws {@link RespError} unless it may see all the keys that begin so. */
  static void checkKeys(CommandClient client, byte[] prefix) {
    if (!client.rights.covers(ByteBuffer.wrap(prefix), 0, prefix.length)) {
      throw new RespError("NOPERM No permissions to access a key");
    }
  }
}
