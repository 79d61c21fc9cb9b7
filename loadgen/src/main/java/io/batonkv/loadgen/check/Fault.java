package io.batonkv.loadgen.check;

import io.batonkv.server.config.Spelling;
import java.util.List;
import java.util.Locale;

/** The kinds of thing that a check does to a cluster. */
public enum Fault {
  KILL,
  PAUSE,
  STOP,
  RESTART,
  POWER,
  WIPE,
  JOIN,
  REMOVE,
  PARTITION,
  ONE_WAY,
  PAIR;

  public static Fault parse(String text) {
    return Spelling.choose(text, List.of(values()));
  }

  public boolean cutsTheNetwork() {
    return this == PARTITION || this == ONE_WAY || this == PAIR;
  }

  /** A transient fault loses no copy, so it may come at any time, and on top of another. */
  boolean isTransient() {
    return this == KILL || this == PAUSE || cutsTheNetwork();
  }

  boolean stopsEveryNode() {
    return this == RESTART || this == POWER;
  }

  boolean changesMembers() {
    return this == WIPE || this == JOIN || this == REMOVE;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
