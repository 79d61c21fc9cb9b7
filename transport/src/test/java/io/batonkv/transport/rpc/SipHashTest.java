package io.batonkv.transport.rpc;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SipHashTest {
  /** Key and message count up from 0. The tags are from "openssl mac SIPHASH". */
  @ParameterizedTest
  @CsvSource({
    "0, 310E0EDD47DB6F72",
    "1, FD67DC93C539F874",
    "7, 37D1018BF50002AB",
    "8, 6224939A79F5F593",
    "15, E545BE4961CA29A1",
    "64, D8CA02850BC4D2AC",
    "1012, E6444A107AF3CBF3"
  })
  void agreesWithOpenSsl(int length, String tag) {
    byte[] counting = new byte[length + 19];
    for (int i = 3; i < counting.length; i++) {
      counting[i] = (byte) (i - 3);
    }
    SipHash mac = new SipHash(Arrays.copyOfRange(counting, 3, 19));
    assertEquals(
        Long.reverseBytes(Long.parseUnsignedLong(tag, 16)),
        mac.of(ByteBuffer.wrap(counting).order(LITTLE_ENDIAN), 3, length));
  }
}
