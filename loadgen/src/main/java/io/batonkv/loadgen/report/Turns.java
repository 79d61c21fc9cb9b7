package io.batonkv.loadgen.report;

import java.util.List;

/**
 * What the senders saw of scheduling in the measured time.
 *
 * @param window the one that held for longest; 0 when every link had a standing turn
 * @param count turns that ended
 * @param waits from a link's first held operation to its turn
 * @param linksPerMilli the mean number of distinct links that posted in a millisecond
 * @param timeline the first of the turns, in order of their start
 */
public record Turns(
    int window, long count, Latency waits, double linksPerMilli, List<Turn> timeline) {
  public static final Turns NONE = new Turns(0, 0, new Latency(0, 0, 0, 0), 0, List.of());

  /** Times count from the start of the measured time. */
  public record Turn(int link, long startNs, long endNs) {}
}
