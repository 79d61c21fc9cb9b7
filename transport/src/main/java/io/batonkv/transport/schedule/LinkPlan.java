package io.batonkv.transport.schedule;

/**
 * The mode that each light link should be in.
 *
 * @param probing a few links send datagrams whatever the mode, to show what those cost the workers
 */
record LinkPlan(Mode mode, boolean probing) {
  static final LinkPlan OPEN = new LinkPlan(Mode.STANDING, false);

  /**
   * One link in so many takes part in a probe. A prime, so that they are spread over the workers.
   */
  private static final int PROBE_STRIDE = 17;

  Mode modeOf(WindowSlot slot) {
    Mode wanted = probing && slot.number % PROBE_STRIDE == 0 ? Mode.DATAGRAMS : mode;
    return slot.heavy || (wanted == Mode.DATAGRAMS && !slot.hasDatagrams())
        ? Mode.STANDING
        : wanted;
  }
}
