package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.ObservedRequest.Kind;
import io.batonkv.transport.link.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;

/** Makes calls through the Redis port. Those that wait together go as one pipeline. */
final class RespCaller implements KeyCaller, AutoCloseable {
  private record Waiting(
      CheckKey key,
      ObservedRequest request,
      List<List<String>> commands,
      CompletableFuture<ObservedReply> reply) {}

  private final String name;
  private final RespSocket socket;
  private final CheckLog checkLog;
  private final BlockingQueue<Waiting> waiting = new LinkedBlockingQueue<>();
  private final Thread thread;
  private final AtomicLong answered = new AtomicLong();

  /** It is on the host of the thread that makes it. */
  RespCaller(String name, RespSocket socket, CheckLog checkLog) {
    this.name = name;
    this.socket = socket;
    this.checkLog = checkLog;
    thread = Threads.daemon("baton-check-" + name, this::run);
    thread.start();
  }

  @Override
  public String name() {
    return name;
  }

  long answered() {
    return answered.get();
  }

  @Override
  public CompletableFuture<HistoryOperation> call(CheckKey key, ObservedRequest asked) {
    ObservedRequest request = asked.withoutVersions();
    long startNs = checkLog.nowNs();
    Waiting call = new Waiting(key, request, commandsFor(key, request), new CompletableFuture<>());
    waiting.add(call);
    return call.reply.thenApply(
        reply -> new HistoryOperation(name, request, reply, startNs, checkLog.nowNs()));
  }

  @Override
  public void close() {
    thread.interrupt();
    socket.close();
  }

  private void run() {
    try {
      while (true) {
        List<Waiting> calls = new ArrayList<>(List.of(waiting.take()));
        waiting.drainTo(calls);
        if (socket.connect()) {
          answer(
              calls, socket.send(calls.stream().flatMap(call -> call.commands.stream()).toList()));
        } else {
          calls.forEach(call -> call.reply.complete(ObservedReply.FAILED));
        }
      }
    } catch (InterruptedException closed) {
      socket.close();
    } catch (RuntimeException e) {
      checkLog.fail("No fault explains that " + name + " met " + e);
    }
  }

  private void answer(List<Waiting> calls, List<Object> replies) {
    int end = 0;
    for (Waiting call : calls) {
      end += call.commands.size();
      Object last = end > replies.size() ? null : replies.get(end - 1);
      if (last != null && !(last instanceof RespSocket.ErrorReply)) {
        answered.incrementAndGet();
        call.reply.complete(observe(call, last instanceof List<?> ofExec ? ofExec.get(0) : last));
      } else {
        boolean unknown =
            !(last instanceof RespSocket.ErrorReply error) || error.outcome() == Outcome.UNKNOWN;
        call.reply.complete(
            unknown && call.request.kind() != Kind.GET
                ? ObservedReply.UNKNOWN
                : ObservedReply.FAILED);
      }
    }
  }

  private static ObservedReply observe(Waiting call, Object reply) {
    if (call.request.kind() == Kind.INCREMENT) {
      return ObservedReply.sum((Long) reply);
    } else if (reply.equals(RespSocket.NIL) || reply.equals(0L)) {
      return ObservedReply.NO;
    }
    return call.request.kind().readsValue()
        ? ObservedReply.found(call.key.numberIn(requireNonNull(RespSocket.bytes(reply))), 0, false)
        : ObservedReply.YES;
  }

  private static List<List<String>> commandsFor(CheckKey key, ObservedRequest request) {
    String name = key.toString();
    String value = RespSocket.word(key.value(request.number()));
    TimeToLive ttl = request.ttl();
    String ms = ttl == null ? "" : Long.toString(NANOSECONDS.toMillis(ttl.ns()));
    List<String> words =
        new ArrayList<>(
            switch (request.kind()) {
              case GET -> List.of("GET", name);
              case PUT -> List.of("SET", name, value);
              case PUT_IF_ABSENT -> List.of("SET", name, value, "NX");
              case DELETE -> List.of("DEL", name);
              case INCREMENT -> List.of("INCRBY", name, Long.toString(request.number()));
              case EXPIRE -> List.of("PEXPIRE", name, ms);
              case GET_AND_EXPIRE -> List.of("GETEX", name, "PX", ms);
              case PERSIST -> List.of("PERSIST", name);
              case COMPARE_AND_SET, DELETE_VERSION -> throw new AssertionError(request);
            });
    if (request.kind().putsValue() && ttl != null) {
      words.addAll(List.of("PX", ms));
    }
    // PERSIST does not say whether the key is there.
    return request.kind() == Kind.PERSIST
        ? List.of(List.of("MULTI"), List.of("EXISTS", name), words, List.of("EXEC"))
        : List.of(words);
  }
}
