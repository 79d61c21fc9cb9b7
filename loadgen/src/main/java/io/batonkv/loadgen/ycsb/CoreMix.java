package io.batonkv.loadgen.ycsb;

import io.batonkv.server.config.UsageException;
import java.util.Map;
import java.util.TreeMap;

/** The mixes of YCSB's core workloads, whose files its jar lacks. E needs ordered scans. */
public enum CoreMix {
  A("zipfian", "0.5", "update", "0.5"),
  B("zipfian", "0.95", "update", "0.05"),
  C("zipfian", "1", "update", "0"),
  D("latest", "0.95", "insert", "0.05"),
  F("zipfian", "0.5", "readmodifywrite", "0.5");

  private final String distribution;
  private final String reads;
  private final String write;
  private final String writes;

  CoreMix(String distribution, String reads, String write, String writes) {
    this.distribution = distribution;
    this.reads = reads;
    this.write = write;
    this.writes = writes;
  }

  public static CoreMix of(String letter) {
    for (CoreMix mix : values()) {
      if (mix.name().equalsIgnoreCase(letter)) {
        return mix;
      }
    }
    String why =
        letter.equalsIgnoreCase("e") ? "needs ordered scans, which Baton lacks" : "is unknown";
    throw new UsageException("workload '" + letter + "' " + why + ": use a, b, c, d or f");
  }

  Map<String, String> properties() {
    Map<String, String> properties = new TreeMap<>();
    properties.put("workload", "site.ycsb.workloads.CoreWorkload");
    properties.put("recordcount", "1000");
    properties.put("operationcount", "1000");
    properties.put("requestdistribution", distribution);
    properties.put("readproportion", reads);
    // YCSB's default is not zero.
    properties.put("updateproportion", "0");
    properties.put(write + "proportion", writes);
    return properties;
  }
}
