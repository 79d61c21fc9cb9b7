package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.function.IntConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * INCRBYFLOAT's arithmetic, to the digit as Valkey does it on x86: in binary with 64 bits of
 * precision, and printed with 17 decimals. So 0.1 plus 0.2 is 0.3, which with a double it is not.
 */
final class LongDouble {
  private static final int MAX_TEXT_BYTES = 5119;
  private static final int PRECISION_BITS = 64;
  private static final int DECIMALS = 17;

  // The least number above zero, and the first that is too large, as powers of two.
  private static final int MIN_EXPONENT = -16_445;
  private static final int MAX_EXPONENT = 16_384;

  /** No text has digits enough to bring an exponent past this back into range. */
  private static final BigInteger MAX_WRITTEN_EXPONENT = BigInteger.valueOf(40_000);

  private static final Pattern INFINITY = Pattern.compile("(?i)[+-]?inf(inity)?");
  private static final Pattern DECIMAL =
      Pattern.compile("(?i)([+-]?)(?=\\.?\\d)(\\d*+)\\.?+(\\d*+)(?:e([+-]?\\d+))?");
  private static final Pattern HEXADECIMAL =
      Pattern.compile(
          "(?i)([+-]?)0x(?=\\.?\\p{XDigit})(\\p{XDigit}*+)\\.?+(\\p{XDigit}*+)(?:p([+-]?\\d+))?");

  /** Every number is a whole multiple of the least, and is kept as that multiple. */
  private static final BigInteger ONE = BigInteger.ONE.shiftLeft(-MIN_EXPONENT);

  // What a number costs, and each of its digits, written or implied by its exponent.
  private static final int NUMBER_WORK = 4096;
  private static final int DIGIT_WORK = 256;

  private LongDouble() {}

  /** Tells {@code spend} of its work beforehand, as {@link TransactionKeys#spend} counts it. */
  static byte[] sum(byte[] first, byte[] second, IntConsumer spend) {
    BigInteger a = parse(first, spend);
    BigInteger b = parse(second, spend);
    BigInteger sum = a == null || b == null ? null : round(a.add(b), BigInteger.ONE);
    if (sum == null || overflows(sum)) {
      throw new RespError("ERR increment would produce NaN or Infinity");
    }
    BigInteger digits = divide(sum.multiply(BigInteger.TEN.pow(DECIMALS)), ONE);
    String text = new BigDecimal(digits, DECIMALS).toPlainString();
    int end = text.length();
    while (text.charAt(end - 1) == '0') {
      end--;
    }
    return text.substring(0, text.charAt(end - 1) == '.' ? end - 1 : end).getBytes(ISO_8859_1);
  }

  /** Null for infinity. */
  private static @Nullable BigInteger parse(byte[] bytes, IntConsumer spend) {
    String text = bytes.length > MAX_TEXT_BYTES ? "" : new String(bytes, ISO_8859_1);
    spend.accept(NUMBER_WORK + DIGIT_WORK * text.length());
    if (INFINITY.matcher(text).matches()) {
      return null;
    }
    boolean hex = HEXADECIMAL.matcher(text).matches();
    Matcher parts = (hex ? HEXADECIMAL : DECIMAL).matcher(text);
    if (!parts.matches()) {
      throw invalid();
    }
    BigInteger digits =
        new BigInteger(parts.group(1) + parts.group(2) + parts.group(3), hex ? 16 : 10);
    BigInteger written = new BigInteger(requireNonNullElse(parts.group(4), "0"));
    if (digits.signum() == 0) {
      return digits;
    } else if (written.abs().compareTo(MAX_WRITTEN_EXPONENT) > 0) {
      throw invalid();
    }
    int exponent = written.intValue() - parts.group(3).length() * (hex ? 4 : 1);
    spend.accept(DIGIT_WORK * Math.abs(exponent));
    BigInteger scale = (hex ? BigInteger.TWO : BigInteger.TEN).pow(Math.abs(exponent));
    BigInteger multiple = digits.shiftLeft(-MIN_EXPONENT);
    BigInteger value =
        exponent < 0 ? round(multiple, scale) : round(multiple.multiply(scale), BigInteger.ONE);
    if (value.signum() == 0 || overflows(value)) {
      throw invalid();
    }
    return value;
  }

  /** The nearest integer to the quotient that has no more than the precision. */
  private static BigInteger round(BigInteger dividend, BigInteger divisor) {
    int spareBits = Math.max(0, dividend.abs().divide(divisor).bitLength() - PRECISION_BITS);
    return divide(dividend, divisor.shiftLeft(spareBits)).shiftLeft(spareBits);
  }

  /** To the nearest integer, and a half to the even one. */
  private static BigInteger divide(BigInteger dividend, BigInteger divisor) {
    BigInteger[] parts = dividend.abs().divideAndRemainder(divisor);
    int againstHalf = parts[1].shiftLeft(1).compareTo(divisor);
    boolean up = againstHalf > 0 || (againstHalf == 0 && parts[0].testBit(0));
    BigInteger magnitude = up ? parts[0].add(BigInteger.ONE) : parts[0];
    return dividend.signum() < 0 ? magnitude.negate() : magnitude;
  }

  private static boolean overflows(BigInteger value) {
    return value.abs().bitLength() > MAX_EXPONENT - MIN_EXPONENT;
  }

  private static RespError invalid() {
    return new RespError("ERR value is not a valid float");
  }
}
