package io.batonkv.server.ops;

import io.batonkv.client.BatonClient;
import io.batonkv.server.serve.Node;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.link.Rig;
import java.util.List;

/** Targets for the tests that back up or restore. */
public final class BackupTargets {
  private BackupTargets() {}

  public static BackupTarget of(Node node) {
    return new BackupTarget(
        BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric("tcp").timeout(Rig.PATIENCE),
        () -> new AdminClient(List.of(node.address()), Credentials.NONE, Rig.PATIENCE));
  }
}
