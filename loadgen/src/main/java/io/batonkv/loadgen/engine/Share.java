package io.batonkv.loadgen.engine;

/** One driver's part of the work: number {@code index}, from 0, of so many equal parts. */
public record Share(int index, int of) {
  /** The first of {@code total} items that falls to this share. */
  public int first(int total) {
    return (int) ((long) total * index / of);
  }

  /** How many of {@code total} items fall to this share. */
  public int count(int total) {
    return new Share(index + 1, of).first(total) - first(total);
  }
}
