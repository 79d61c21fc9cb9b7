package io.batonkv.loadgen.check;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.batonkv.client.Entry;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A key, and how numbers become its values. Half of the keys hold bare numbers, which can be
 * incremented. The rest have filler too, which follows from the key and the number: that reaches
 * the region's records, fills the logs, and shows a torn value.
 */
record CheckKey(int index) {
  private static final int MAX_FILLER_BYTES = 2000;
  private static final char SEPARATOR = ' ';

  boolean isCounter() {
    return index % 2 == 0;
  }

  byte[] bytes() {
    return toString().getBytes(US_ASCII);
  }

  int shard() {
    byte[] bytes = bytes();
    return Shards.of(Hash.ofKey(ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN), 0, bytes.length));
  }

  byte[] value(long number) {
    if (isCounter()) {
      return Long.toString(number).getBytes(US_ASCII);
    }
    SplittableRandom random = new SplittableRandom(31 * number + index);
    byte[] filler = new byte[random.nextInt(MAX_FILLER_BYTES)];
    random.nextBytes(filler);
    byte[] head = (Long.toString(number) + SEPARATOR).getBytes(US_ASCII);
    return ByteBuffer.allocate(head.length + filler.length).put(head).put(filler).array();
  }

  ObservedReply answer(@Nullable Entry entry) {
    return entry == null
        ? ObservedReply.NO
        : ObservedReply.found(
            numberIn(entry.value()), entry.version(), entry.expiresAt().isPresent());
  }

  long numberIn(byte[] value) {
    int digits = 0;
    while (digits < value.length && value[digits] != SEPARATOR) {
      digits++;
    }
    try {
      long number = Long.parseLong(new String(value, 0, digits, US_ASCII));
      return Arrays.equals(value, value(number)) ? number : ObservedReply.GARBLED;
    } catch (NumberFormatException e) {
      return ObservedReply.GARBLED;
    }
  }

  @Override
  public String toString() {
    return "key-" + index;
  }
}
