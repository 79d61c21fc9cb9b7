package io.batonkv.loadgen.load;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One operation in flight: a GET, a PUT, one and then the other, a transfer or a range, each
 * checked as it ends.
 */
final class LoadOperation {
  interface Listener {
    /** The operation is already back in its pool: read it before starting another. */
    void onFinished(LoadOperation request);
  }

  private final TargetCall call;
  private final boolean versioned;
  private final OperationPool pool;
  private final @Nullable Verifier verifier;
  private final DriverCounts counts;
  private @Nullable Listener listener;
  private @Nullable Transfer transfer;
  private @Nullable LoadRange range;
  private long floor;
  private boolean sparesForeign;

  OperationKind kind = OperationKind.READ;
  int client;
  long key;
  long dueNs;
  boolean missed;

  /** The key held a value that no load generator wrote, and was left as it was. */
  boolean foreign;

  /** Held while a PUT is in flight. */
  private @Nullable ByteBuffer value;

  LoadOperation(
      OperationPool pool, LoadTarget target, @Nullable Verifier verifier, DriverCounts counts) {
    this.pool = pool;
    this.verifier = verifier;
    this.counts = counts;
    call = target.newCall(this::onDone);
    versioned = target.hasVersions();
  }

  void start(Listener listener, int client, OperationKind kind, long key, long dueNs) {
    sparesForeign = false;
    begin(listener, client, kind, key, dueNs);
  }

  /** The transfer that this carries out when it is started as one. */
  Transfer transfer(int valueBytes) {
    if (transfer == null) {
      transfer = new Transfer(valueBytes);
    }
    return transfer;
  }

  void startRange(Listener listener, int client, LoadRange range, long dueNs) {
    this.range = range;
    start(listener, client, OperationKind.RANGE, 0, dueNs);
  }

  /** Starts an operation that reads first, and that ends there if the value is {@link #foreign}. */
  void startSparingForeign(Listener listener, OperationKind kind, long key) {
    sparesForeign = true;
    begin(listener, 0, kind, key, 0);
  }

  private void begin(Listener listener, int client, OperationKind kind, long key, long dueNs) {
    this.listener = listener;
    this.client = client;
    this.kind = kind;
    this.key = key;
    this.dueNs = dueNs;
    missed = false;
    foreign = false;
    if (kind == OperationKind.TRANSFER) {
      call.transfer(client, requireNonNull(transfer));
    } else if (kind == OperationKind.RANGE) {
      call.range(client, requireNonNull(range));
    } else if (kind == OperationKind.READ || kind == OperationKind.READ_MODIFY_WRITE) {
      noteFloor();
      call.get(client, pool.keyBytes(key));
    } else {
      put();
    }
  }

  private void put() {
    value = pool.takeValue(key);
    noteFloor();
    call.put(client, pool.keyBytes(key), value);
  }

  private void noteFloor() {
    if (verifier != null) {
      floor = verifier.floor(key);
    }
  }

  private void onDone() {
    boolean wrote = value != null;
    if (value != null) {
      pool.releaseValue(value);
      value = null;
    }
    if (call.error == null && kind == OperationKind.RANGE) {
      note(requireNonNull(range).problem());
    } else if (call.error == null && kind != OperationKind.TRANSFER) {
      if (sparesForeign && !wrote) {
        foreign = call.found && !foundOwnValue();
      } else if (verifier != null) {
        note(check(verifier, wrote));
      }
      if (!wrote) {
        missed = !call.found;
        if (kind == OperationKind.READ_MODIFY_WRITE && !foreign) {
          put();
          return;
        }
      }
    }
    pool.release(this);
    requireNonNull(listener).onFinished(this);
  }

  private void note(@Nullable String problem) {
    if (problem != null) {
      counts.addVerifyFailure(problem);
    }
  }

  private boolean foundOwnValue() {
    return VerifiableValues.isIntact(key, call.valueBuffer, call.valueOffset, call.valueLength);
  }

  private @Nullable String check(Verifier verifier, boolean wrote) {
    if (wrote) {
      return versioned ? verifier.checkWrite(key, floor, call.version) : null;
    }
    String problem = verifier.checkRead(key, floor, call.found, call.version);
    return problem != null
        ? problem
        : verifier.checkValue(key, call.valueBuffer, call.valueOffset, call.valueLength);
  }

  @Nullable String error() {
    return call.error;
  }
}
