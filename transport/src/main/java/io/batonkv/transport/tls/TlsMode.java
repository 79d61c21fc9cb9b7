package io.batonkv.transport.tls;

import java.net.InetAddress;
import java.util.Locale;

/** When one end asks for TLS. A connection is encrypted if either end does. */
public enum TlsMode {
  /** Unless the other end's address is loopback. */
  AUTO,
  ALWAYS,
  OFF;

  /** Reads a name as users type it, or throws with the names there are. */
  public static TlsMode parse(String name) {
    try {
      return valueOf(name.strip().toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "'" + name + "' is no TLS mode; choose one of auto, always, off", e);
    }
  }

  public boolean covers(InetAddress peer) {
    return this == ALWAYS || (this == AUTO && !peer.isLoopbackAddress());
  }
}
