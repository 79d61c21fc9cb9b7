package io.batonkv.protocol.map;

import java.io.IOException;

/** A list of addresses that should mean one store means several. */
public final class DifferentStoresException extends IOException {
  private static final long serialVersionUID = 1;

  DifferentStoresException(SeedAnswer one, SeedAnswer other) {
    super(one + " and " + other + " are different stores; give the addresses of only one");
  }
}
