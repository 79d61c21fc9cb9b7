package io.batonkv.loadgen.load;

/** A seeded stream of key numbers. Not thread-safe. */
@FunctionalInterface
public interface KeyChooser {
  /** A number from 0 to {@code keys - 1}. The count may grow between calls. */
  long next(long keys);
}
