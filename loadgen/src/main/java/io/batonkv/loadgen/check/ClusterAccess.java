package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import java.io.Serializable;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** All that a client needs to reach a check's cluster, in this process or another. */
record ClusterAccess(String nodes, String fabric, String secret, @Nullable String rdmaAddress)
    implements Serializable {

  BatonClient.Builder client() {
    BatonClient.Builder client =
        BatonClient.builder().nodes(nodes).fabric(fabric).secret(secret.getBytes(US_ASCII));
    return rdmaAddress == null ? client : client.rdmaAddresses(rdmaAddress);
  }

  AdminClient admin(Duration timeout) {
    return new AdminClient(
        NodeAddresses.parse(nodes), Credentials.of(Secret.of(secret.getBytes(US_ASCII))), timeout);
  }

  /** Leaves the secret out. */
  @Override
  public String toString() {
    return nodes + " on " + fabric;
  }
}
