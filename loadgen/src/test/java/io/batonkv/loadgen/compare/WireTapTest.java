package io.batonkv.loadgen.compare;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import org.junit.jupiter.api.Test;

class WireTapTest {
  private static final String HELLO = "\26\3\3\0z\2\0\0v\3\3" + "r".repeat(32) + "\2id";

  @Test
  void onlyTheNamedCipherWithNoKeyInSightPasses() throws IOException {
    WireTap.check("it", "sealed", "BATN" + HELLO + "\23\1");
    assertThrows(IOException.class, () -> WireTap.check("it", "sealed", HELLO + "\23\2"));
    assertThrows(IOException.class, () -> WireTap.check("it", "sealed", "+OK\r\n"));
    assertThrows(IOException.class, () -> WireTap.check("it", "GET baton~1", HELLO + "\23\1"));
  }
}
