package io.batonkv.loadgen.load;

/** Counts something of its own over a driver's measured time. Told on the driver's loop. */
public interface Instrument {
  void begin(long nowNs);

  void end(long nowNs);
}
