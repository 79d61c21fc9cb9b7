package io.batonkv.transport.connect;

import java.io.IOException;
import java.util.Objects;

/** Why there is no link. */
public final class DialException extends IOException {
  private static final long serialVersionUID = 1;

  /** The first may pass by itself; the rest need someone to change something. */
  public enum Reason {
    /** No node answered, or it stopped answering. */
    UNREACHABLE,
    /** The two sides do not have the same secret. */
    SECRET,
    /** The peer speaks another protocol, or another version of this one. */
    PROTOCOL,
    /** The node answered, but no acceptable fabric works. */
    FABRIC,
    /** The node is of another cluster, or is not the one that was meant. */
    STRANGER
  }

  private final Reason reason;
  private final Reason toldReason;

  public DialException(Reason reason, String message) {
    this(reason, reason, message);
  }

  private DialException(Reason reason, Reason toldReason, String message) {
    super(message);
    this.reason = reason;
    this.toldReason = toldReason;
  }

  /**
   * A node's refusal that may pass by itself, and that its maker has logged. The handshake keeps as
   * quiet about it as about a stranger. The peer is told {@link Reason#UNREACHABLE}, because a
   * released client drops the text of a reason that it does not know.
   */
  public static DialException notNow(String message) {
    return new DialException(Reason.STRANGER, Reason.UNREACHABLE, message);
  }

  Reason toldReason() {
    return toldReason;
  }

  public Reason reason() {
    return reason;
  }

  /** A failure's own words, or failing that its kind. */
  static String describe(Throwable failure) {
    return Objects.requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
  }
}
