package io.batonkv.transport.schedule;

/**
 * Chooses the links that keep their standing READs while the rest are scheduled. They are far
 * busier than the mean, so each earns its entry in the NIC's cache many times over.
 *
 * <p>A link becomes heavy above a <i>bar</i>, and stays so down to half of it. Rates are operations
 * in a nanosecond.
 */
final class HeavyLinks {
  private static final int TIMES_THE_MEAN = 8;

  /** Places for heavy links, unless it takes more than half as many operations to fill the wire. */
  private static final int MIN_PLACES = ModeSearch.CONGESTED_LINKS;

  private static final double BAR_STEP = 1.05;

  private int count;
  private int places;
  private double leastBar = Double.POSITIVE_INFINITY;
  private double raisedBar;

  int count() {
    return count;
  }

  void onSample(GoodputSample sample) {
    leastBar = TIMES_THE_MEAN * sample.goodput() / Math.max(1, sample.links);
    places = Math.max(MIN_PLACES, (int) (2 * sample.goodput() * (double) sample.bestLatencyNs));
    raisedBar /= count < places ? BAR_STEP : 1;
  }

  /** Whether a light link with this rate becomes heavy. */
  boolean admit(double rate) {
    if (rate <= bar()) {
      return false;
    }
    if (count >= places) {
      // In time the bar passes twice the rate of the lightest, which then makes room.
      raisedBar = Math.min(rate, BAR_STEP * bar());
      return false;
    }
    count++;
    return true;
  }

  void release() {
    assert count > 0 : "more heavy links left than came";
    count--;
  }

  /** The rate below which a heavy link becomes light. */
  double leastRate() {
    return bar() / 2;
  }

  private double bar() {
    return Math.max(leastBar, raisedBar);
  }
}
