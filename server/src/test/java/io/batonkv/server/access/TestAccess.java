package io.batonkv.server.access;

import io.batonkv.server.serve.NodeSettings;

/** For tests of the parts of a node. */
public final class TestAccess {
  private TestAccess() {}

  /** Lets anyone in. It watches no file, and so needs no close. */
  public static Access open() {
    return new Access(new NodeKeys(NodeSettings.builder().build().access()));
  }
}
