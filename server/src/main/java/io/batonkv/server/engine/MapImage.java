package io.batonkv.server.engine;

import java.io.IOException;
import org.agrona.BitUtil;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * One map's part of an image: a record for each tier that has entries, in the order of segments,
 * and then {@link #END}.
 *
 * <pre>
 *  +---------+---------+--------------+---------+----------------------+------+--------+
 *  | segment | entries | search start | chunk N | entries x (slot, its | bits | chunks |
 *  | int     | int     | int          | int     | content): short, int | to N | to N   |
 *  +---------+---------+--------------+---------+----------------------+------+--------+
 * </pre>
 *
 * <p>Nothing in a tier points outside it, so loading links new chains, without the empty tiers.
 * Only used slots are written, since the index of a nearly empty tier is mostly untouched pages.
 */
final class MapImage {
  private static final int END = -1;

  /** With this many, a tier uses every page of its index. */
  private static final int MIN_ENTRIES_TO_POPULATE = 32;

  private MapImage() {}

  static void save(AnonymousChronicleMap map, ImageWriter image) throws IOException {
    Tier tier = new Tier(map);
    for (int segment = 0; segment < map.segments(); segment++) {
      tier.first(segment);
      do {
        if (tier.entries() > 0) {
          image.putInt(segment);
          saveTier(tier, image);
        }
      } while (tier.next());
    }
    image.putInt(END);
  }

  static void load(AnonymousChronicleMap map, ImageReader image) throws IOException {
    Tier tier = new Tier(map);
    int previous = END;
    while (true) {
      int segment = image.getInt("segment", END, map.segments() - 1);
      if (segment == END) {
        return;
      }
      if (segment < previous) {
        throw ImageReader.damaged("segment " + segment + " follows segment " + previous);
      }
      if (segment == previous) {
        tier.extend();
      } else {
        tier.first(segment);
      }
      loadTier(tier, image);
      previous = segment;
    }
  }

  private static void saveTier(Tier tier, ImageWriter image) throws IOException {
    UnsafeBuffer bytes = tier.bytes();
    int chunks = tier.usedChunksEnd();
    image.putInt(tier.entries());
    image.putInt(tier.searchStartChunk());
    image.putInt(chunks);
    for (int slot = 0, left = tier.entries(); left > 0; slot++) {
      int content = bytes.getInt(slot * Integer.BYTES);
      if (content != 0) {
        image.putShort((short) slot);
        image.putInt(content);
        left--;
      }
    }
    image.putBytes(bytes, tier.bitsOffset(), bytesOfBits(chunks));
    image.putBytes(bytes, tier.chunkOffset(0), tier.chunkOffset(chunks) - tier.chunkOffset(0));
  }

  private static void loadTier(Tier tier, ImageReader image) throws IOException {
    UnsafeBuffer bytes = tier.bytes();
    int entries = image.getInt("entry count", 1, tier.slots() - 1);
    tier.setCounters(entries, image.getInt("search start", 0, tier.chunks()));
    int chunks = image.getInt("chunk count", entries, tier.chunks());
    if (entries >= MIN_ENTRIES_TO_POPULATE) {
      tier.populate(chunks);
    }
    for (int i = 0; i < entries; i++) {
      int slot = image.getShort("slot", 0, tier.slots() - 1);
      bytes.putInt(slot * Integer.BYTES, image.getInt());
    }
    image.getBytes(bytes, tier.bitsOffset(), bytesOfBits(chunks));
    image.getBytes(bytes, tier.chunkOffset(0), tier.chunkOffset(chunks) - tier.chunkOffset(0));
  }

  private static int bytesOfBits(int chunks) {
    return BitUtil.align(chunks, Long.SIZE) / Byte.SIZE;
  }
}
