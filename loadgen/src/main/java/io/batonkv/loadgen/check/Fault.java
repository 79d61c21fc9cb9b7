package io.batonkv.loadgen.check;

import io.batonkv.server.config.Spelling;
import java.util.List;
import java.util.Locale;

/** The kinds of thing that a check does to a cluster. */
public enum Fault {
  KILL(Part.PROCESS),
  PAUSE(Part.PROCESS),
  STOP(Part.PROCESS),
  RESTART(Part.PROCESS),
  POWER(Part.PROCESS),
  WIPE(Part.COPIES),
  OLD_DIRECTORY(Part.COPIES),
  JOIN(Part.COPIES),
  REMOVE(Part.COPIES),
  PARTITION(Part.NETWORK),
  ONE_WAY(Part.NETWORK),
  DEAF(Part.NETWORK),
  PAIR(Part.NETWORK),
  PARTIAL(Part.NETWORK),
  SLOW_DISK(Part.DISK),
  HUNG_DISK(Part.DISK),
  WRONG_CLOCK(Part.CLOCK),
  SEVERAL(Part.MANY);

  /** What a fault strikes. */
  enum Part {
    CLOCK,
    DISK,
    NETWORK,
    PROCESS,
    /** Which nodes have the data. Only a healthy cluster can afford to lose a copy. */
    COPIES,
    MANY
  }

  final Part part;

  Fault(Part part) {
    this.part = part;
  }

  public static Fault parse(String text) {
    return Spelling.choose(text, List.of(values()));
  }

  public boolean cutsTheNetwork() {
    return part == Part.NETWORK;
  }

  /** Whether it needs the {@link FaultLibrary}. */
  public boolean isPreloaded() {
    return part == Part.DISK || part == Part.CLOCK;
  }

  /** A transient fault loses no copy, so it may come at any time, and on top of another. */
  boolean isTransient() {
    return this == KILL || this == PAUSE || cutsTheNetwork() || isPreloaded();
  }

  /** It may leave any node stopped or paused, so another fault could not choose its victim. */
  boolean strikesEveryNode() {
    return this == RESTART || this == POWER || this == SEVERAL;
  }

  /** Whether this transient fault always leaves most copies of every shard in touch. */
  boolean sparesEveryShard(int members) {
    return switch (this) {
      case PARTITION, ONE_WAY -> members < CheckCluster.MAX_MEMBERS;
      case PARTIAL -> members == CheckCluster.MIN_MEMBERS;
      default -> true;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
