package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.User;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.access.Access;
import io.batonkv.server.access.Caller;
import io.batonkv.server.config.Printable;
import io.batonkv.transport.link.AsyncSteps;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands between one control link and the node. It refuses what the link's login may not ask, keeps
 * the users from all but admins, and logs each change that is accepted with who asked for it.
 */
final class ControlGuard implements ControlServer.Handler {
  private static final Logger LOG = LoggerFactory.getLogger("io.batonkv.server.Audit");

  /** What it takes to ask about a topic. */
  private enum Need {
    NOTHING("any user"),
    ALL_KEYS("a user with no prefix"),
    ADMIN("an admin"),
    NODE("a node");

    final String words;

    Need(String words) {
      this.words = words;
    }

    boolean isMetBy(Caller caller) {
      return switch (this) {
        case NOTHING -> true;
        case ALL_KEYS -> caller.rights().seesAllKeys();
        case ADMIN -> caller.rights().role() == Role.ADMIN;
        case NODE -> caller.login().user().isEmpty();
      };
    }
  }

  private final Caller caller;
  private final ControlServer.Handler node;

  /** A tool repeats a removal for as long as the node is draining. No node's id comes twice. */
  private volatile String lastRemoval = "";

  ControlGuard(Caller caller, ControlServer.Handler node) {
    this.caller = caller;
    this.node = node;
  }

  @Override
  public CompletableFuture<byte[]> handle(ByteBuffer request) throws ProtocolException {
    ByteBuffer body = request.duplicate().order(LITTLE_ENDIAN);
    ControlTopic topic = ControlTopic.of(body);
    Need need = needOf(topic);
    if (!need.isMetBy(caller)) {
      return CompletableFuture.failedFuture(
          new ControlServer.DeniedException(
              "user %s may not do this: it takes %s".formatted(caller.login().user(), need.words)));
    }
    boolean vouchedFor = caller.vouchedFor().getAsBoolean();
    // Without a lease a user can still see that most of the cluster is down.
    if (!vouchedFor && need != Need.NOTHING) {
      return CompletableFuture.failedFuture(Access.cannotVouch());
    }
    String change = describeChange(topic, body);
    boolean seesUsers = vouchedFor && caller.rights().role() == Role.ADMIN;
    CompletableFuture<byte[]> answer = node.handle(request);
    if (change.isEmpty() && seesUsers) {
      return answer;
    }
    CompletableFuture<byte[]> passed = new CompletableFuture<>();
    AsyncSteps.then(
        answer,
        passed,
        bytes -> {
          if (!change.isEmpty() && ControlReply.decode(bytes).granted()) {
            log(topic, change);
          }
          passed.complete(seesUsers ? bytes : withoutUsers(topic, bytes));
        });
    return passed;
  }

  private void log(ControlTopic topic, String change) {
    if (!change.equals(lastRemoval)) {
      LOG.info("accepted from {}: {}", caller.login(), change);
    }
    lastRemoval = topic == ControlTopic.REMOVE ? change : "";
  }

  /** There is no default, so that a new topic does not compile without a rule. */
  private static Need needOf(ControlTopic topic) {
    return switch (topic) {
      case STATUS, PROBE, CLOCK, PING -> Need.NOTHING;
      // The slow log names keys.
      case VIEW -> Need.ALL_KEYS;
      case REMOVE, REPLICAS, USERS, CHANGE_USER -> Need.ADMIN;
      case RAFT, HEARTBEAT, NUDGE, FOUND, REPORT -> Need.NODE;
    };
  }

  /** Empty unless it is an operator's change. */
  private static String describeChange(ControlTopic topic, ByteBuffer body)
      throws ProtocolException {
    try {
      return switch (topic) {
        case REMOVE ->
            "remove node " + Member.nameOf(body.getLong()) + (body.get() != 0 ? " by force" : "");
        case REPLICAS -> "set --replicas to " + body.getInt();
        case CHANGE_USER -> describe(UserChange.decode(body));
        default -> "";
      };
    } catch (BufferUnderflowException e) {
      throw new ProtocolException("a malformed " + topic + " request");
    }
  }

  private static String describe(UserChange change) {
    User user = change.user();
    return switch (change.kind()) {
      case ADD ->
          "add user %s, with the role %s%s"
              .formatted(
                  user.name(),
                  user.rights().role(),
                  user.rights().prefixes().stream()
                      .map(prefix -> ", prefix '" + Printable.bytes(Rights.bytesOf(prefix)) + "'")
                      .collect(Collectors.joining()));
      case ROTATE -> "give user " + user.name() + " another secret";
      case RETIRE -> "retire the older secrets of user " + user.name();
      case REMOVE -> "remove user " + user.name();
    };
  }

  /** With a user's verifier, one could pass for a node to that user. */
  private static byte[] withoutUsers(ControlTopic topic, byte[] answer) throws ProtocolException {
    return switch (topic) {
      case CLOCK, VIEW -> answer;
      case PROBE -> ProbeReply.decode(answer).withoutUsers().encode();
      default -> answer.length == 0 ? answer : ControlReply.decode(answer).withoutUsers().encode();
    };
  }
}
