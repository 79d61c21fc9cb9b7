package io.batonkv.loadgen.bench;

import io.batonkv.server.config.UsageException;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.Locale;
import java.util.random.RandomGenerator;

/** When a run's links may post. */
public enum Schedule {
  /** As the node's scheduler decides. */
  AUTO,
  /** The same, with turns and no datagrams. */
  TURNS,
  /** Light links always send datagrams. */
  DATAGRAMS,
  /** At once. */
  OFF,
  /** At once, on NICs that never miss: the most that any schedule could reach. */
  STATELESS,
  /** In fixed groups and slices. */
  FIXED;

  public static Schedule parse(String text) {
    for (Schedule schedule : values()) {
      if (schedule.name().equalsIgnoreCase(text.strip())) {
        return schedule;
      }
    }
    throw new UsageException(
        "'"
            + text
            + "' is not offered: use auto, off, turns or datagrams, or in the model stateless or fixed");
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** What the run's own node is set to. */
  public ScheduleSettings.Policy policy() {
    return switch (this) {
      case AUTO -> ScheduleSettings.Policy.AUTO;
      case TURNS -> ScheduleSettings.Policy.TURNS;
      case DATAGRAMS -> ScheduleSettings.Policy.DATAGRAMS;
      case OFF, STATELESS, FIXED -> ScheduleSettings.Policy.OFF;
    };
  }

  /** Whether the node may have links wait for turns. */
  public boolean grantsTurns() {
    return this == AUTO || this == TURNS;
  }

  public boolean needsModel() {
    return this == STATELESS || this == FIXED;
  }

  /** The gates of one client. {@link #FIXED} has no such thing. */
  Gate.Factory gates(RandomGenerator random, TurnObserver observer) {
    return policy() != ScheduleSettings.Policy.OFF
        ? new Sender(Sender.DEFAULT_WINDOW, random, observer)
        : Sender.ignoringTurns(observer);
  }
}
