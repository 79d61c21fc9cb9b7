package io.batonkv.transport.connect;

import io.batonkv.transport.link.Link;
import io.batonkv.transport.tls.TlsMode;
import io.batonkv.transport.tls.Trust;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * What the end that dials proves, and what it demands of the node. A node's own change while it
 * runs, so each dial asks for them afresh.
 *
 * @param secrets none, or one; or two from a node whose secret is being replaced
 */
public record Credentials(
    Supplier<List<Secret>> secrets, TlsMode tls, Supplier<Trust> trust, Observer observer) {
  /** Hears of each link that is made, on its thread, with the secret that its peer has proved. */
  public interface Observer {
    void onLink(Link link, Executor thread, SecretVerifier proved);
  }

  public static final Credentials NONE = of(Secret.NONE);

  public static Credentials of(Secret secret) {
    return of(secret, TlsMode.AUTO, Trust.ANY);
  }

  public static Credentials of(Secret secret, TlsMode tls, Trust trust) {
    List<Secret> secrets = secret.isSet() ? List.of(secret) : List.of();
    return new Credentials(() -> secrets, tls, () -> trust, (link, thread, proved) -> {});
  }

  /** An authority can only be checked in TLS, so to name one asks for it on loopback too. */
  boolean needsTls(InetAddress peer) {
    return tls.covers(peer) || (tls == TlsMode.AUTO && !trust.get().equals(Trust.ANY));
  }

  public Credentials with(TlsMode other) {
    return new Credentials(secrets, other, trust, observer);
  }

  public Credentials with(Observer other) {
    return new Credentials(secrets, tls, trust, other);
  }
}
