package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.random.RandomGenerator;

/**
 * A driver's spare operations and values. Each pool grows only to the most that was in flight at
 * once, so idle links and reads hold no value buffers.
 */
final class OperationPool {
  private final ArrayDeque<LoadOperation> pool = new ArrayDeque<>();
  private final ArrayDeque<ByteBuffer> values = new ArrayDeque<>();
  private final ByteBuffer keyBytes = ByteBuffer.allocate(Keys.BYTES);
  private final LoadTarget target;
  private final Experiment experiment;
  private final DriverCounts counts;
  private final RandomGenerator stamps;

  OperationPool(
      LoadTarget target, Experiment experiment, DriverCounts counts, RandomGenerator stamps) {
    this.target = target;
    this.experiment = experiment;
    this.counts = counts;
    this.stamps = stamps;
  }

  LoadOperation take() {
    LoadOperation operation = pool.poll();
    return operation == null
        ? new LoadOperation(this, target, experiment.verifier, counts)
        : operation;
  }

  void release(LoadOperation operation) {
    pool.push(operation);
  }

  /** Valid until the next use, which is long enough: a {@link TargetCall} copies its key. */
  ByteBuffer keyBytes(long key) {
    Keys.write(key, keyBytes.clear());
    return keyBytes;
  }

  /** A new value for the key, which fills the buffer. */
  ByteBuffer takeValue(long key) {
    int length = experiment.plan.valueBytes();
    ByteBuffer value = values.isEmpty() ? ByteBuffer.allocate(length) : values.pop();
    VerifiableValues.write(key, stamps.nextLong(), value, length);
    return value;
  }

  void releaseValue(ByteBuffer value) {
    values.push(value);
  }
}
