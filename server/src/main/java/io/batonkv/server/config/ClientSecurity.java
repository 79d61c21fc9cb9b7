package io.batonkv.server.config;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.util.Optional;

/**
 * A command's secret and its demands of TLS, with the files as they were read.
 *
 * @param authority in PEM
 */
public record ClientSecurity(Optional<byte[]> secretText, TlsMode tls, Optional<byte[]> authority) {
  public Secret secret() {
    return secretText.map(Secret::of).orElse(Secret.NONE);
  }

  public Credentials credentials() {
    return Credentials.of(secret(), tls, authority.map(Trust::inAuthorities).orElse(Trust.ANY));
  }

  public void applyTo(BatonClient.Builder client) {
    secretText.ifPresent(client::secret);
    authority.ifPresent(client::tlsCa);
    client.tls(tls.name());
  }
}
