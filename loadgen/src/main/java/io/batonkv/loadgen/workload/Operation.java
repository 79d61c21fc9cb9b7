package io.batonkv.loadgen.workload;

/** One unit of load. A read-modify-write is a GET and then a PUT, and counts once, as in YCSB. */
public enum Operation {
  READ,
  UPDATE,
  INSERT,
  READ_MODIFY_WRITE
}
