package io.batonkv.server.ops;

import java.util.List;

/**
 * Something in a data directory that is not as a node left it.
 *
 * @param problem names the file, and the offset and size of what does not verify
 * @param keys as the damaged bytes spell them, so a key may be misspelt or run on into its value,
 *     and others may be left out
 */
public record Flaw(Harm harm, String problem, List<byte[]> keys) {
  /** What it means for the entries that were saved. */
  public enum Harm {
    /** It is known to have held no entry and no change to one. */
    NONE,
    /** It is at the end of a log and was never known to be synced, as after a crash. */
    TORN,
    LOSS
  }

  Flaw(Harm harm, String problem) {
    this(harm, problem, List.of());
  }
}
