package io.batonkv.loadgen.load;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.Session;
import io.batonkv.transport.connect.Route;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Baton as a target: each client is a session. */
public final class SessionTarget extends LoadTarget {
  private final Session[] sessions;

  public SessionTarget(List<Session> sessions) {
    this.sessions = sessions.toArray(Session[]::new);
  }

  @Override
  public void connect(int client, Consumer<@Nullable String> callback) {
    sessions[client].connect(inWords(callback));
  }

  @Override
  public void connectToPrimaries(int client, Consumer<@Nullable String> callback) {
    sessions[client].connectToPrimaries(inWords(callback));
  }

  @Override
  public List<Route> routes() {
    return Stream.of(sessions)
        .flatMap(each -> each.routes().isEmpty() ? Stream.of(each.route()) : each.routes().stream())
        .toList();
  }

  @Override
  public void close() {
    Stream.of(sessions).forEach(Session::close);
  }

  @Override
  int clients() {
    return sessions.length;
  }

  @Override
  TargetCall newCall(Runnable listener) {
    return new SessionCall(listener);
  }

  @Override
  boolean hasVersions() {
    return true;
  }

  @Override
  void addGets(DriverCounts counts, int sign) {
    for (Session session : sessions) {
      counts.gets += sign * session.counters().gets();
      counts.oneSidedGets += sign * session.counters().oneSidedGets();
      counts.reads += sign * session.counters().reads();
      counts.readBytes += sign * session.counters().readBytes();
      counts.datagramCalls += sign * session.counters().datagramCalls();
    }
  }

  private static Consumer<@Nullable CallFailure> inWords(Consumer<@Nullable String> callback) {
    return failure -> callback.accept(failure == null ? null : failure.message());
  }

  private final class SessionCall extends TargetCall implements Call.Listener {
    private final Call call = new Call(this);
    private final Runnable listener;
    private @Nullable SessionTransfer transfers;

    SessionCall(Runnable listener) {
      this.listener = listener;
    }

    @Override
    void get(int client, ByteBuffer key) {
      sessions[client].submit(call.get(key));
    }

    @Override
    void put(int client, ByteBuffer key, ByteBuffer value) {
      sessions[client].submit(call.put(key, value, 0));
    }

    @Override
    void transfer(int client, Transfer transfer) {
      if (transfers == null || !transfers.session.equals(sessions[client])) {
        transfers = new SessionTransfer(sessions[client], transfer, this::onEnded);
      }
      transfers.start();
    }

    @Override
    void range(int client, LoadRange range) {
      new SessionRange(sessions[client], range, this::onEnded).startRound();
    }

    private void onEnded(@Nullable String why) {
      error = why;
      listener.run();
    }

    @Override
    public void onDone(Call done) {
      CallFailure failure = call.failure();
      if (failure == null) {
        setValue(call.valueBuffer(), call.valueOffset(), call.valueLength());
        found = call.found();
        version = call.version();
      } else {
        fail(failure.message());
      }
      listener.run();
    }
  }
}
