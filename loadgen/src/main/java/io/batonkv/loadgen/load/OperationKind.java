package io.batonkv.loadgen.load;

/** One unit of load. A read-modify-write is a GET and then a PUT, and counts once, as in YCSB. */
public enum OperationKind {
  READ,
  UPDATE,
  INSERT,
  READ_MODIFY_WRITE,
  TRANSFER,
  RANGE
}
