package io.batonkv.loadgen.observe;

import io.batonkv.loadgen.engine.Instrument;
import io.batonkv.loadgen.model.Nic;

/** A modelled NIC's share of misses in the measured time. */
public final class MissMeter implements Instrument {
  private final Nic nic;
  private long hits;
  private long misses;

  public MissMeter(Nic nic) {
    this.nic = nic;
  }

  @Override
  public void begin(long nowNs) {
    hits = -nic.hits();
    misses = -nic.misses();
  }

  @Override
  public void end(long nowNs) {
    hits += nic.hits();
    misses += nic.misses();
  }

  public double missRatio() {
    return misses == 0 ? 0 : (double) misses / (double) (hits + misses);
  }
}
