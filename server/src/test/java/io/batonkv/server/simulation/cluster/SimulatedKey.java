package io.batonkv.server.simulation.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** A key that clients use, and what they saw of it. */
final class SimulatedKey {
  private static final int SHARDS = 5;
  private static final int IN_FIRST_SHARD = 3;

  final byte[] bytes;
  final int shard;
  final SimulatedHistory history = new SimulatedHistory();
  long highestVersion;

  SimulatedKey(String name) {
    bytes = name.getBytes(UTF_8);
    shard = Shards.of(Hash.ofKey(buffer(), 0, bytes.length));
  }

  /** A few, some of which share a shard. */
  static List<SimulatedKey> draw(SplittableRandom random) {
    List<SimulatedKey> keys = new ArrayList<>();
    for (int number = random.nextInt(1_000_000);
        keys.size() < SHARDS + IN_FIRST_SHARD - 1;
        number++) {
      SimulatedKey key = new SimulatedKey("k" + number);
      if (keys.size() < SHARDS || key.shard == keys.get(0).shard) {
        keys.add(key);
      }
    }
    return keys;
  }

  ByteBuffer buffer() {
    return ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
  }

  @Override
  public String toString() {
    return new String(bytes, UTF_8) + " of shard " + shard;
  }
}
