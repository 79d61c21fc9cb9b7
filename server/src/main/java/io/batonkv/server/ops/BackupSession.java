package io.batonkv.server.ops;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.ClusterView;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.schedule.Sender;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/** A session on a thread of its own, for calls that the public client does not offer. */
final class BackupSession implements AutoCloseable {
  /** Takes the result out of a call that has an answer, on the session's thread. */
  interface Result<T> {
    T of(Call call) throws IOException;
  }

  private final LoopThread thread = new LoopThread("baton-client");
  private final Dialer dialer;
  private final Session session;

  private BackupSession(BackupTarget target) {
    dialer = new Dialer(thread, target.settings());
    session =
        new Session(
            ClusterView.of(thread.loop(), target.nodes(), dialer),
            new SessionSettings(target.settings().timeout(), 1, Sender.forThreads()),
            SessionIdentity.fresh(thread.loop()));
  }

  static BackupSession connect(BackupTarget target) throws IOException {
    BackupSession caller = new BackupSession(target);
    CompletableFuture<BackupSession> connected = new CompletableFuture<>();
    caller.thread.execute(
        () ->
            caller.session.connect(
                failure -> {
                  if (failure == null) {
                    connected.complete(caller);
                  } else {
                    connected.completeExceptionally(new IOException(failure.message()));
                  }
                }));
    try {
      return caller.await(connected);
    } catch (IOException e) {
      caller.close();
      throw e;
    }
  }

  <T> CompletableFuture<T> start(Consumer<Call> setUp, Result<T> result) {
    CompletableFuture<T> future = new CompletableFuture<>();
    Call call = new Call(done -> settle(future, done, result));
    setUp.accept(call);
    thread.execute(() -> session.submit(call));
    return future;
  }

  /** Waits no longer than the session's thread lives, since deadlines end with it. */
  <T> T await(CompletableFuture<T> future) throws IOException {
    try {
      CompletableFuture.anyOf(future, thread.ended()).join();
      return future.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    }
  }

  @Override
  public void close() {
    thread.close();
    session.close();
    dialer.close();
  }

  private static <T> void settle(CompletableFuture<T> future, Call done, Result<T> result) {
    CallFailure failure = done.failure();
    if (failure != null) {
      future.completeExceptionally(new IOException(failure.message()));
      return;
    }
    try {
      future.complete(result.of(done));
    } catch (IOException | OutOfMemoryError e) {
      future.completeExceptionally(e);
    }
  }
}
