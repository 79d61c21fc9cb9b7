package io.batonkv.loadgen.load;

/**
 * Counts something besides operations, such as turns. The driver's loop tells it when the measured
 * time begins and ends.
 */
public interface Instrument {
  void begin(long nowNs);

  void end(long nowNs);
}
