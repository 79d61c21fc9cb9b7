package io.batonkv.loadgen.load;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.Session;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Baton as a target: each client is a session, which this does not close. */
public final class SessionTarget implements LoadTarget {
  private final Session[] sessions;

  public SessionTarget(List<Session> sessions) {
    this.sessions = sessions.toArray(Session[]::new);
  }

  @Override
  public int clients() {
    return sessions.length;
  }

  @Override
  public TargetCall newExchange(Runnable listener) {
    return new CallExchange(listener);
  }

  @Override
  public boolean hasVersions() {
    return true;
  }

  @Override
  public Counters counters() {
    long gets = 0;
    long oneSidedGets = 0;
    long reads = 0;
    long readBytes = 0;
    for (Session session : sessions) {
      gets += session.counters().gets();
      oneSidedGets += session.counters().oneSidedGets();
      reads += session.counters().reads();
      readBytes += session.counters().readBytes();
    }
    return new Counters(gets, oneSidedGets, reads, readBytes);
  }

  private final class CallExchange implements TargetCall, Call.Listener {
    private final Call call = new Call(this);
    private final Runnable listener;

    CallExchange(Runnable listener) {
      this.listener = listener;
    }

    @Override
    public void get(int client, ByteBuffer key) {
      sessions[client].submit(call.get(key));
    }

    @Override
    public void put(int client, ByteBuffer key, ByteBuffer value) {
      sessions[client].submit(call.put(key, value, 0));
    }

    @Override
    public void onDone(Call done) {
      listener.run();
    }

    @Override
    public @Nullable String error() {
      CallFailure failure = call.failure();
      return failure == null ? null : failure.message();
    }

    @Override
    public boolean found() {
      return call.found();
    }

    @Override
    public long version() {
      return call.version();
    }

    @Override
    public ByteBuffer valueBuffer() {
      return call.valueBuffer();
    }

    @Override
    public int valueOffset() {
      return call.valueOffset();
    }

    @Override
    public int valueLength() {
      return call.valueLength();
    }
  }
}
