package io.batonkv.transport.connect;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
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

  private final byte[] key;

  private Secret(byte[] key) {
    this.key = key;
  }

  /** White space around it is dropped, since a secret usually comes from a file. */
  public static Secret of(byte[] text) {
    int start = 0;
    int end = text.length;
    while (start < end && isSpace(text[start])) {
      start++;
    }
    while (end > start && isSpace(text[end - 1])) {
      end--;
    }
    byte[] key = Arrays.copyOfRange(text, start, end);
    if (key.length < MIN_BYTES) {
      throw new IllegalArgumentException(
          "the secret has " + key.length + " bytes, and needs at least " + MIN_BYTES);
    }
    return new Secret(key);
  }

  private static boolean isSpace(byte b) {
    return b == ' ' || (b >= '\t' && b <= '\r');
  }

  public boolean isSet() {
    return key.length > 0;
  }

  /** Empty when there is no secret, and so nothing to prove. */
  byte[] nonce() {
    byte[] nonce = new byte[isSet() ? NONCE_BYTES : 0];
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
      return mac.doFinal(new Fields().add(role).add(clientNonce).add(nodeNonce).toBytes());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JVM lacks " + ALGORITHM, e);
    }
  }

  boolean verify(byte[] proof, String role, byte[] clientNonce, byte[] nodeNonce) {
    return MessageDigest.isEqual(proof, prove(role, clientNonce, nodeNonce));
  }
}
