package io.batonkv.loadgen.load;

import java.util.SplittableRandom;

/** One driver's part of the work: number {@code index}, from 0, of so many equal parts. */
public record DriverShare(int index, int of) {
  /** The first of {@code total} items that falls to this share. */
  public int first(int total) {
    return (int) ((long) total * index / of);
  }

  /** How many of {@code total} items fall to this share. */
  public int count(int total) {
    return new DriverShare(index + 1, of).first(total) - first(total);
  }

  /** This share's own choices, which follow from the run's seed. */
  SplittableRandom random(long seed) {
    SplittableRandom seeds = new SplittableRandom(seed);
    for (int earlier = 0; earlier < index; earlier++) {
      seeds = seeds.split();
    }
    return new SplittableRandom(seeds.nextLong());
  }
}
