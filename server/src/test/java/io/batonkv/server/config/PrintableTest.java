package io.batonkv.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class PrintableTest {
  @Test
  void textStaysTextAndControlsBecomeEscapes() {
    assertEquals("é\\x1b[2J\\n\\xc2\\x9b", Printable.text("é\033[2J\n\u009b"));
  }

  @Test
  void anyBytesComeBackFromWhatIsPrinted() {
    byte[] alphabet = "\\xnt0f\0\t\n\ré\uFFFD\u2028".getBytes(UTF_8);
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 5000; round++) {
      byte[] bytes = new byte[random.nextInt(8)];
      for (int i = 0; i < bytes.length; i++) {
        bytes[i] = alphabet[random.nextInt(alphabet.length)];
      }
      assertArrayEquals(bytes, Printable.parse(Printable.bytes(bytes)));
    }
  }

  @Test
  void differentBytesNeverPrintAlike() {
    assertEquals("\\xff\\x00a\\xc3", Printable.bytes(new byte[] {-1, 0, 'a', (byte) 0xc3}));
    assertEquals("\\\\xff日本", Printable.bytes("\\xff日本".getBytes(UTF_8)));
  }
}
