package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.random.RandomGenerator;

/**
 * A driver's spare requests and values. Each pool grows only to the most that was in flight at
 * once, so idle links and reads hold no value buffers.
 */
final class OperationPool {
  private final ArrayDeque<LoadOperation> requests = new ArrayDeque<>();
  private final ArrayDeque<ByteBuffer> values = new ArrayDeque<>();
  private final ByteBuffer keyBytes = ByteBuffer.allocate(Keys.BYTES);
  private final LoadTarget target;
  private final Experiment experiment;
  private final DriverCounts tally;
  private final RandomGenerator stamps;

  OperationPool(
      LoadTarget target, Experiment experiment, DriverCounts tally, RandomGenerator stamps) {
    this.target = target;
    this.experiment = experiment;
    this.tally = tally;
    this.stamps = stamps;
  }

  LoadOperation take() {
    LoadOperation request = requests.poll();
    return request == null ? new LoadOperation(this, target, experiment.verifier, tally) : request;
  }

  void release(LoadOperation request) {
    requests.push(request);
  }

  /** Valid until the next use, which is long enough: an exchange copies its key. */
  ByteBuffer keyBytes(long key) {
    Keys.write(key, keyBytes);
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
