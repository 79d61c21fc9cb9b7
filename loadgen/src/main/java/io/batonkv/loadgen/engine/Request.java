package io.batonkv.loadgen.engine;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.session.Call;
import io.batonkv.client.internal.session.Failure;
import io.batonkv.client.internal.session.Session;
import io.batonkv.loadgen.workload.Operation;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One operation in flight: a GET, a PUT, or one and then the other, each checked as it ends. */
final class Request implements Call.Listener {
  interface Listener {
    /** The request is already back in its pool: read it before starting another. */
    void onFinished(Request request);
  }

  private final Call call = new Call(this);
  private final Requests pool;
  private final @Nullable Verifier verifier;
  private final Tally tally;
  private @Nullable Listener listener;
  private @Nullable Session session;
  private Operation operation = Operation.READ;
  private int client;
  private long key;
  private long dueNs;
  private long floor;
  private boolean missed;

  /** Held while a PUT is in flight. */
  private @Nullable ByteBuffer value;

  Request(Requests pool, @Nullable Verifier verifier, Tally tally) {
    this.pool = pool;
    this.verifier = verifier;
    this.tally = tally;
  }

  void start(
      Listener listener, Session session, int client, Operation operation, long key, long dueNs) {
    this.listener = listener;
    this.session = session;
    this.client = client;
    this.operation = operation;
    this.key = key;
    this.dueNs = dueNs;
    missed = false;
    if (operation == Operation.READ || operation == Operation.READ_MODIFY_WRITE) {
      submit(call.get(pool.keyBytes(key)));
    } else {
      put();
    }
  }

  private void put() {
    value = pool.takeValue(key);
    submit(call.put(pool.keyBytes(key), value, 0));
  }

  private void submit(Call prepared) {
    if (verifier != null) {
      floor = verifier.floor(key);
    }
    requireNonNull(session).submit(prepared);
  }

  @Override
  public void onDone(Call done) {
    boolean wrote = value != null;
    if (value != null) {
      pool.releaseValue(value);
      value = null;
    }
    if (call.failure() == null) {
      String problem = verifier == null ? null : check(verifier, wrote);
      if (problem != null) {
        tally.addVerifyFailure(problem);
      }
      if (!wrote) {
        missed = !call.found();
        if (operation == Operation.READ_MODIFY_WRITE) {
          put();
          return;
        }
      }
    }
    pool.release(this);
    requireNonNull(listener).onFinished(this);
  }

  private @Nullable String check(Verifier verifier, boolean wrote) {
    if (wrote) {
      return verifier.checkWrite(key, floor, call.version());
    }
    String problem = verifier.checkRead(key, floor, call.found(), call.version());
    return problem != null
        ? problem
        : verifier.checkValue(key, call.valueBuffer(), call.valueOffset(), call.valueLength());
  }

  @Nullable Failure failure() {
    return call.failure();
  }

  Operation operation() {
    return operation;
  }

  int client() {
    return client;
  }

  long key() {
    return key;
  }

  long dueNs() {
    return dueNs;
  }

  boolean missed() {
    return missed;
  }
}
