package io.batonkv.loadgen.bench;

import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.server.config.ClientSecurity;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a run's clients call, and how.
 *
 * @param peer null for Baton
 * @param blocking whether each client is a thread that calls the public API
 * @param security for that API, which takes the secret as its file has it
 * @param loads false if the keys are there already
 * @param rdmaAddresses the local ones that rdma may use; empty for all
 */
public record ClientSettings(
    @Nullable PeerAddress peer,
    boolean blocking,
    ClientSecurity security,
    boolean loads,
    List<InetAddress> rdmaAddresses) {

  /** Null unless the peer is reached in TLS. It cannot be asked first, as a node is. */
  @Nullable Trust peerTrust() {
    return security.tls() == TlsMode.ALWAYS ? security.credentials().trust().get() : null;
  }
}
