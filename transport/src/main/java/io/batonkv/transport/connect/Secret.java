package io.batonkv.transport.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The nodes' secret, or a user's, or the lack of one. It never leaves the process: only proofs of
 * it do. A user's names its user, as in {@code baton-user:alice:RANDOM}.
 */
public final class Secret {

  /** An impostor that a client dials can guess offline at its proof, so short ones are refused. */
  public static final int MIN_BYTES = 16;

  private static final int NONCE_BYTES = 16;
  private static final int GENERATED_BYTES = 32;
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Pattern MARGINS = Pattern.compile("\\A(\\xEF\\xBB\\xBF)?\\s*|\\s+\\z");
  private static final String USER_MARK = "baton-user:";
  private static final Pattern OF_USER = Pattern.compile(USER_MARK + "([!-9;-~]{1,64}):[!-~]+");

  /** After the patterns, which its constructor uses. */
  public static final Secret NONE = new Secret(new byte[0]);

  private final byte[] key;
  private final String user;
  private final @Nullable SecretVerifier verifier;

  private Secret(byte[] key) {
    this.key = key;
    Matcher named = OF_USER.matcher(new String(key, ISO_8859_1));
    user = named.matches() ? named.group(1) : "";
    verifier = key.length == 0 ? null : SecretVerifier.of(key);
  }

  /** The text of a new secret for this user. */
  public static String generateFor(String user) {
    return USER_MARK + user + ":" + HexFormat.of().formatHex(random(GENERATED_BYTES));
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

  /** Empty unless it is a user's. */
  public String user() {
    return user;
  }

  /** It must be set. */
  public SecretVerifier verifier() {
    return requireNonNull(verifier);
  }

  byte[] prove(byte[] transcript) {
    return verifier().clientProof(key, transcript);
  }

  static byte[] nonce() {
    return random(NONCE_BYTES);
  }

  private static byte[] random(int count) {
    byte[] bytes = new byte[count];
    RANDOM.nextBytes(bytes);
    return bytes;
  }
}
