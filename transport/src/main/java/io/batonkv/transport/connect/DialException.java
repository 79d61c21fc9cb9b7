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

  public DialException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  /**
   * A node's refusal that may pass by itself, and that its maker has logged. It has no reason of
   * its own, because a released client drops the text of one that it does not know.
   */
  public static DialException notNow(String message) {
    return new DialException(Reason.UNREACHABLE, message);
  }

  public Reason reason() {
    return reason;
  }

  /** A failure's own words, or failing that its kind. */
  static String describe(Throwable failure) {
    return Objects.requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
  }
}
