package io.batonkv.loadgen.bench;

import io.batonkv.server.config.UsageException;
import io.batonkv.transport.schedule.Gate;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.util.Locale;
import java.util.random.RandomGenerator;

/** When a run's links may post. */
public enum Schedule {
  /** In the turns that the node grants. */
  AUTO,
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
        "'" + text + "' is not offered: use auto or off, or in the model stateless or fixed");
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  public boolean needsModel() {
    return this == STATELESS || this == FIXED;
  }

  /** The gates of one client, on a NIC of its own. {@link #FIXED} has no such thing. */
  Gate.Factory gates(RandomGenerator random, TurnObserver observer) {
    return this == AUTO
        ? new Sender(Sender.DEFAULT_WINDOW, random, observer)
        : Sender.ignoringTurns(observer);
  }
}
