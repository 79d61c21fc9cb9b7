package io.batonkv.client;

/**
 * What became of one entry of a {@code multiPut} that failed: see {@link BatonException#outcomes}.
 */
public enum PutOutcome {
  WRITTEN,

  /** The put changed nothing, and never will. */
  NOT_WRITTEN,

  /** The put may have taken effect, or may yet. It does so at most once. */
  UNKNOWN
}
