package io.batonkv.server.log;

import java.util.zip.CRC32C;

/** CRC32C in one call, for headers. */
public final class Checksums {
  private Checksums() {}

  public static int of(byte[] bytes, int from, int to) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, from, to - from);
    return (int) crc.getValue();
  }
}
