package io.batonkv.transport.link;

/**
 * An action that a {@link Loop} runs once at the end of its current pass, however often it was
 * asked to. This is what turns a batch of requests into one SEND or one system call.
 */
public final class Deferred {
  final Runnable action;
  boolean queued;

  public Deferred(Runnable action) {
    this.action = action;
  }
}
