package io.batonkv.loadgen.check;

/** What a search found. */
public enum Verdict {
  LINEARIZABLE,
  NOT_LINEARIZABLE,
  /** The search reached its limit first. */
  UNDECIDED
}
