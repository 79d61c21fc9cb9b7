package io.batonkv.server.raft;

import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * This node's requests to its own Ratis server, with no client in between. Ratis blocks the thread
 * that hands it one, so they pass through a {@link SerialExecutor}, which also keeps their order.
 */
final class LocalRequests {
  private static final long TIMEOUT_MS = 5000;
  private static final long HAND_OVER_TIMEOUT_MS = 2000;

  private final RaftServer server;
  private final RaftGroupId group;
  private final SerialExecutor executor;
  private final ClientId client = ClientId.randomId();
  private final AtomicLong calls = new AtomicLong();

  LocalRequests(RaftServer server, RaftGroupId group, SerialExecutor executor) {
    this.server = server;
    this.group = group;
    this.executor = executor;
  }

  /** Completes with the value after the command. */
  CompletableFuture<Value> append(RaftCommand command) {
    return withTimeout(appendPatiently(command));
  }

  /** As {@link #append}, for however long the disk takes. */
  CompletableFuture<Value> appendPatiently(RaftCommand command) {
    RaftClientRequest request =
        RaftClientRequest.newBuilder()
            .setClientId(client)
            .setServerId(server.getId())
            .setGroupId(group)
            .setCallId(calls.incrementAndGet())
            .setType(RaftClientRequest.writeRequestType())
            .setMessage(Message.valueOf(ByteString.copyFrom(command.encode())))
            .build();
    return submit(() -> server.submitClientRequestAsync(request))
        .thenApply(reply -> reply.getMessage().getContent())
        .thenApply(
            kept -> kept.isEmpty() ? command.next() : Value.decode(kept.asReadOnlyByteBuffer()));
  }

  /** Has no effect unless the voters are still {@code from}. */
  CompletableFuture<?> changeVoters(Set<Long> from, Set<Long> to) {
    SetConfigurationRequest.Arguments change =
        SetConfigurationRequest.Arguments.newBuilder()
            .setMode(SetConfigurationRequest.Mode.COMPARE_AND_SET)
            .setServersInCurrentConf(from.stream().map(RaftIds::peer).toList())
            .setListenersInCurrentConf(List.of())
            .setServersInNewConf(to.stream().map(RaftIds::peer).toList())
            .build();
    return send(
        () ->
            server.setConfigurationAsync(
                new SetConfigurationRequest(
                    client, server.getId(), group, calls.incrementAndGet(), change)));
  }

  CompletableFuture<?> handOver(long node) {
    return send(() -> transfer(RaftIds.peerId(node)));
  }

  void stepDown(BooleanSupplier stillCalledFor) {
    var unused =
        send(
            () ->
                stillCalledFor.getAsBoolean()
                    ? transfer(null)
                    : CompletableFuture.failedFuture(new IOException("the term is over already")));
  }

  private CompletableFuture<RaftClientReply> transfer(@Nullable RaftPeerId to) throws IOException {
    return server.transferLeadershipAsync(
        new TransferLeadershipRequest(
            client, server.getId(), group, calls.incrementAndGet(), to, HAND_OVER_TIMEOUT_MS));
  }

  private CompletableFuture<RaftClientReply> send(
      Callable<CompletableFuture<RaftClientReply>> request) {
    return withTimeout(submit(request));
  }

  private static <T> CompletableFuture<T> withTimeout(CompletableFuture<T> future) {
    return future.orTimeout(TIMEOUT_MS, TimeUnit.MILLISECONDS);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The inner future is composed at once.
  private CompletableFuture<RaftClientReply> submit(
      Callable<CompletableFuture<RaftClientReply>> request) {
    return executor
        .offer(request)
        .thenCompose(reply -> reply)
        .thenApply(
            reply -> {
              if (!reply.isSuccess()) {
                throw new CompletionException(reply.getException());
              }
              return reply;
            });
  }
}
