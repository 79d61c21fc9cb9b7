package io.batonkv.server.log;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/**
 * One file of a {@link SimulatedDisk}: what reads see, what the medium holds, and the way between.
 */
final class SimulatedFile {
  static final int SECTOR_BYTES = 512;

  private enum Kind {
    SECTOR,
    GROWTH,
    TRUNCATION
  }

  /** The least that can reach the medium alone. {@code at} is a sector's offset, or a size. */
  private record Step(long number, Kind kind, int at, ByteBuffer sector) {}

  private final Bytes cache = new Bytes();
  private final Bytes medium = new Bytes();
  private final List<Step> unsynced = new ArrayList<>();
  private long steps;

  int size() {
    return cache.size;
  }

  byte[] content() {
    return Arrays.copyOf(cache.array, cache.size);
  }

  int read(ByteBuffer into, long offset) {
    int count = (int) Math.max(0, Math.min(into.remaining(), cache.size - offset));
    if (count > 0) {
      into.put(cache.array, (int) offset, count);
    }
    return count;
  }

  void write(ByteBuffer from, int offset, int count) {
    for (int at = offset, end = offset + count; at < end; ) {
      int sector = at - at % SECTOR_BYTES;
      int stop = Math.min(end, sector + SECTOR_BYTES);
      cache.reserve(sector + SECTOR_BYTES);
      from.get(cache.array, at, stop - at);
      byte[] image = Arrays.copyOfRange(cache.array, sector, sector + SECTOR_BYTES);
      unsynced.add(new Step(steps++, Kind.SECTOR, sector, ByteBuffer.wrap(image)));
      if (stop > cache.size) {
        cache.size = stop;
        unsynced.add(new Step(steps++, Kind.GROWTH, stop, null));
      }
      at = stop;
    }
  }

  void truncate(long size) {
    if (size < cache.size) {
      cache.cut((int) size);
      unsynced.add(new Step(steps++, Kind.TRUNCATION, (int) size, null));
    }
  }

  /** Names all that has been done so far, for a sync that begins now and ends later. */
  long mark() {
    return steps;
  }

  void sync(long mark) {
    unsynced.stream().filter(step -> step.number < mark).forEach(this::persist);
    unsynced.removeIf(step -> step.number < mark);
  }

  /** As Linux does: the sectors count as clean, though some never reached the medium. */
  void failSync(long mark, SplittableRandom random) {
    Predicate<Step> covered = step -> step.number < mark && step.kind == Kind.SECTOR;
    unsynced.stream().filter(covered).filter(step -> random.nextInt(3) == 0).forEach(this::persist);
    unsynced.removeIf(covered);
  }

  void losePower(SplittableRandom random) {
    double sectorOdds = odds(random);
    double sizeOdds = odds(random);
    for (Step step : unsynced) {
      if (random.nextDouble() < (step.kind == Kind.SECTOR ? sectorOdds : sizeOdds)) {
        persist(step);
      }
    }
    unsynced.clear();
    medium.cut(medium.size);
    cache.array = medium.array.clone();
    cache.size = medium.size;
  }

  /** Both extremes are common, since a fair coin almost never keeps or drops all of many things. */
  static double odds(SplittableRandom random) {
    return new double[] {0, 0.5, 0.9, 1}[random.nextInt(4)];
  }

  private void persist(Step step) {
    switch (step.kind) {
      case SECTOR -> {
        medium.reserve(step.at + SECTOR_BYTES);
        step.sector.get(0, medium.array, step.at, SECTOR_BYTES);
      }
      case GROWTH -> {
        medium.reserve(step.at);
        medium.size = step.at;
      }
      case TRUNCATION -> medium.cut(step.at);
    }
  }

  private static final class Bytes {
    byte[] array = new byte[0];
    int size;

    void reserve(int bytes) {
      if (array.length < bytes) {
        array = Arrays.copyOf(array, 2 * bytes);
      }
    }

    void cut(int to) {
      reserve(to);
      Arrays.fill(array, to, array.length, (byte) 0);
      size = to;
    }
  }
}
