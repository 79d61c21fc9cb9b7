package io.batonkv.transport.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.batonkv.transport.link.DatagramPath;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A shared secret, or the lack of one. It never leaves the process: only proofs of it do. */
public final class Secret {
  public static final Secret NONE = new Secret(new byte[0]);

  /**
   * An eavesdropper can guess offline at a handshake that it has seen, so short ones are refused.
   */
  public static final int MIN_BYTES = 16;

  private static final String ALGORITHM = "HmacSHA256";
  private static final int NONCE_BYTES = 16;
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Pattern MARGINS = Pattern.compile("\\A(\\xEF\\xBB\\xBF)?\\s*|\\s+\\z");

  private final byte[] key;

  private Secret(byte[] key) {
    this.key = key;
  }

  /**
   * A secret usually comes from a file, so what editors add or change is no part of it: a UTF-8
   * byte-order mark, white space around it, and how a line within it ends.
   */
  public static Secret of(byte[] file) {
    byte[] key = keyIn(file);
    if (key.length < MIN_BYTES) {
      throw new IllegalArgumentException(
          "the secret has " + key.length + " bytes, and needs at least " + MIN_BYTES);
    }
    return new Secret(key);
  }

  /** How many of a file's bytes count. */
  public static int lengthIn(byte[] file) {
    return keyIn(file).length;
  }

  private static byte[] keyIn(byte[] file) {
    // Latin-1 gives each byte a character of its own, so a secret need not be text.
    return MARGINS
        .matcher(new String(file, ISO_8859_1))
        .replaceAll("")
        .replaceAll("[ \t]*(\r\n?|\n)", "\n")
        .getBytes(ISO_8859_1);
  }

  public boolean isSet() {
    return key.length > 0;
  }

  /** For a protocol that sends the secret itself. The time taken says nothing of the secret. */
  public boolean matches(byte[] password) {
    return MessageDigest.isEqual(password, key);
  }

  /** A client's nonce is empty when it has no secret, which is how the node can tell. */
  byte[] clientNonce() {
    return isSet() ? nonce() : new byte[0];
  }

  static byte[] nonce() {
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    return nonce;
  }

  /** The role is part of the proof, so that neither side's can be played back as the other's. */
  byte[] prove(String role, byte[] clientNonce, byte[] nodeNonce) {
    if (!isSet()) {
      return new byte[0];
    }
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(key, ALGORITHM));
      return mac.doFinal(new HandshakeFields().add(role).add(clientNonce).add(nodeNonce).toBytes());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JVM lacks " + ALGORITHM, e);
    }
  }

  /**
   * The key of one link's datagrams. With no secret, whoever sees the handshake could derive any
   * key, so the node's nonce serves as well as one.
   */
  byte[] linkKey(byte[] clientNonce, byte[] nodeNonce) {
    return Arrays.copyOf(
        isSet() ? prove("datagrams", clientNonce, nodeNonce) : nodeNonce, DatagramPath.KEY_BYTES);
  }

  boolean verify(byte[] proof, String role, byte[] clientNonce, byte[] nodeNonce) {
    return MessageDigest.isEqual(proof, prove(role, clientNonce, nodeNonce));
  }
}
