package io.batonkv.transport.connect;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.transport.link.DatagramPath;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * What a node keeps of a secret. As in SCRAM, it is enough to check a proof and to answer one, but
 * not to make one.
 *
 * <pre>
 *  client key = HMAC(secret, "client")      stored key = SHA-256(client key)
 *  node key   = HMAC(secret, "node")        verifier   = stored key, node key
 *
 *  the client's proof = client key XOR HMAC(stored key, transcript)
 *  the node's proof   = HMAC(node key, transcript)
 * </pre>
 */
public final class SecretVerifier {
  private static final String HMAC = "HmacSHA256";
  private static final int KEY_BYTES = 32;

  private final byte[] storedKey;
  private final byte[] nodeKey;

  private SecretVerifier(byte[] storedKey, byte[] nodeKey) {
    this.storedKey = storedKey;
    this.nodeKey = nodeKey;
  }

  static SecretVerifier of(byte[] secret) {
    return new SecretVerifier(hash(clientKey(secret)), hmac(secret, "node".getBytes(US_ASCII)));
  }

  public static SecretVerifier decode(ByteBuffer bytes) {
    SecretVerifier verifier = new SecretVerifier(new byte[KEY_BYTES], new byte[KEY_BYTES]);
    bytes.duplicate().get(verifier.storedKey).get(verifier.nodeKey);
    return verifier;
  }

  public ByteBuffer encode() {
    return ByteBuffer.allocate(2 * KEY_BYTES).put(storedKey).put(nodeKey).flip();
  }

  byte[] clientProof(byte[] secret, byte[] transcript) {
    return mask(clientKey(secret), transcript);
  }

  boolean accepts(byte[] clientProof, byte[] transcript) {
    return clientProof.length == KEY_BYTES
        && MessageDigest.isEqual(hash(mask(clientProof, transcript)), storedKey);
  }

  byte[] nodeProof(byte[] transcript) {
    return hmac(nodeKey, transcript);
  }

  /** The key of one link's datagrams. */
  byte[] linkKey(byte[] transcript) {
    byte[] labelled = new HandshakeFields().add("datagrams").add(transcript).toBytes();
    return Arrays.copyOf(hmac(nodeKey, labelled), DatagramPath.KEY_BYTES);
  }

  /** What both proofs are made over. The certificate is empty without TLS. */
  static byte[] transcript(String user, byte[] clientNonce, byte[] nodeNonce, byte[] certificate) {
    return new HandshakeFields()
        .add("proof")
        .add(user)
        .add(clientNonce)
        .add(nodeNonce)
        .add(certificate.length == 0 ? certificate : hash(certificate))
        .toBytes();
  }

  /** The time that it takes says nothing of the keys. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SecretVerifier that && MessageDigest.isEqual(storedKey, that.storedKey);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(storedKey);
  }

  private byte[] mask(byte[] key, byte[] transcript) {
    byte[] masked = hmac(storedKey, transcript);
    for (int i = 0; i < KEY_BYTES; i++) {
      masked[i] ^= key[i];
    }
    return masked;
  }

  private static byte[] clientKey(byte[] secret) {
    return hmac(secret, "client".getBytes(US_ASCII));
  }

  private static byte[] hash(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(bytes);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JVM lacks SHA-256", e);
    }
  }

  private static byte[] hmac(byte[] key, byte[] message) {
    try {
      Mac mac = Mac.getInstance(HMAC);
      mac.init(new SecretKeySpec(key, HMAC));
      return mac.doFinal(message);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JVM lacks " + HMAC, e);
    }
  }
}
