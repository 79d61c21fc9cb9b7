package io.batonkv.transport.connect;

import java.io.IOException;
import java.util.Objects;

/** Why there is no link. */
public final class DialException extends IOException {
  private static final long serialVersionUID = 1;

  /** The first two may pass by themselves; the rest need someone to change something. */
  public enum Reason {
    /** No node answered, or it stopped answering. */
    UNREACHABLE,
    /** The node is there, and has yet to finish its start or to get its lease back. */
    STARTING,
    /** A secret or a certificate is not accepted. */
    SECRET,
    /** The peer speaks another protocol, or another version of this one. */
    PROTOCOL,
    /** The node answered, but no acceptable fabric works. */
    FABRIC,
    /** The node is of another cluster, or is not the one that was meant. */
    STRANGER;

    public boolean mayPass() {
      return this == UNREACHABLE || this == STARTING;
    }
  }

  private final Reason reason;

  public DialException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  /** A node's refusal that may pass by itself, and that its maker has logged. */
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
