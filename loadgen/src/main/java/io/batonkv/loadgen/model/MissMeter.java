package io.batonkv.loadgen.model;

import io.batonkv.loadgen.load.Instrument;
import java.util.List;
import java.util.function.ToLongFunction;

/** Modelled NICs' share of misses in the measured time. */
public final class MissMeter implements Instrument {
  private final List<Nic> nics;
  private long hits;
  private long misses;

  public MissMeter(List<Nic> nics) {
    this.nics = nics;
  }

  @Override
  public void begin(long nowNs) {
    hits = -sum(Nic::hits);
    misses = -sum(Nic::misses);
  }

  @Override
  public void end(long nowNs) {
    hits += sum(Nic::hits);
    misses += sum(Nic::misses);
  }

  public double missRatio() {
    return misses == 0 ? 0 : (double) misses / (double) (hits + misses);
  }

  private long sum(ToLongFunction<Nic> count) {
    return nics.stream().mapToLong(count).sum();
  }
}
