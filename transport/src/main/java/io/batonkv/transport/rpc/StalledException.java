package io.batonkv.transport.rpc;

import java.io.IOException;

/**
 * Why a channel ended: its client held buffer space that others needed, and did nothing with it.
 */
public final class StalledException extends IOException {
  private static final long serialVersionUID = 1;

  StalledException(String message) {
    super(message);
  }
}
