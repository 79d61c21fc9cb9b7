package io.batonkv.server.raft;

import io.batonkv.server.raft.RatisRegister.Settings;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotReplyProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionReplyProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.rpc.RpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.jspecify.annotations.Nullable;

/** Ratis's calls to its peers. Each blocks a thread of Ratis's until the transport answers. */
final class RatisRpc implements RaftServerRpc {
  /** How Ratis finds its RPC: it makes this class by name, and passes it the parameters. */
  static final class Type implements RpcType {
    @Override
    public String name() {
      return Type.class.getName();
    }

    @Override
    public ServerFactory newFactory(Parameters parameters) {
      return new ServerFactory() {
        @Override
        public RaftServerRpc newRaftServerRpc(RaftServer server) {
          return parameters.getNonNull(PARAMETER, RatisRpc.class);
        }

        @Override
        public RpcType getRpcType() {
          return Type.this;
        }
      };
    }
  }

  private static final String PARAMETER = "baton.rpc";

  private final Settings settings;
  private final RaftTransport transport;
  private final RatisFiles files;
  private final LongConsumer onOutdatedTerm;
  private volatile boolean dismissed;

  /** {@code onOutdatedTerm} is given this leader's term when a peer has seen a later one. */
  RatisRpc(
      Settings settings, RaftTransport transport, RatisFiles files, LongConsumer onOutdatedTerm) {
    this.settings = settings;
    this.transport = transport;
    this.files = files;
    this.onOutdatedTerm = onOutdatedTerm;
  }

  Parameters asParameters() {
    Parameters parameters = new Parameters();
    parameters.put(PARAMETER, this, RatisRpc.class);
    return parameters;
  }

  /** Whether a leader has said that this node is a voter no more, on which Ratis closes itself. */
  boolean wasDismissed() {
    return dismissed;
  }

  @Override
  public RequestVoteReplyProto requestVote(RequestVoteRequestProto request) throws IOException {
    if (!request.getPreVote()) {
      // Orders this node's vote for itself before any other's.
      files.syncLogNames();
    }
    RequestVoteReplyProto reply =
        RequestVoteReplyProto.parseFrom(
            call(RaftEnvelope.Kind.REQUEST_VOTE, request.getServerRequest(), request));
    if (reply.getShouldShutdown()) {
      dismissed = true;
    }
    return reply;
  }

  @Override
  public AppendEntriesReplyProto appendEntries(AppendEntriesRequestProto request)
      throws IOException {
    AppendEntriesReplyProto reply =
        AppendEntriesReplyProto.parseFrom(
            call(RaftEnvelope.Kind.APPEND_ENTRIES, request.getServerRequest(), request));
    checkTerm(request.getLeaderTerm(), reply.getTerm());
    return creditCommitted(request, reply);
  }

  @Override
  public InstallSnapshotReplyProto installSnapshot(InstallSnapshotRequestProto request)
      throws IOException {
    try {
      InstallSnapshotReplyProto reply =
          InstallSnapshotReplyProto.parseFrom(
              call(RaftEnvelope.Kind.INSTALL_SNAPSHOT, request.getServerRequest(), request));
      checkTerm(request.getLeaderTerm(), reply.getTerm());
      return reply;
    } catch (IOException e) {
      // Ratis retries a snapshot with no pause.
      LockSupport.parkNanos(settings.shortWait().toNanos() / 3);
      throw e;
    }
  }

  @Override
  public StartLeaderElectionReplyProto startLeaderElection(StartLeaderElectionRequestProto request)
      throws IOException {
    return StartLeaderElectionReplyProto.parseFrom(
        call(RaftEnvelope.Kind.START_ELECTION, request.getServerRequest(), request));
  }

  @Override
  public RpcType getRpcType() {
    return new Type();
  }

  @Override
  public @Nullable InetSocketAddress getInetSocketAddress() {
    return null;
  }

  @Override
  public void addRaftPeers(Collection<RaftPeer> peers) {}

  @Override
  public void handleException(RaftPeerId peer, Exception e, boolean reconnect) {}

  @Override
  public void start() {}

  @Override
  public void close() {}

  /**
   * Makes the leader step down if a peer is in a later term, and hides that reply from Ratis's
   * sending thread. That thread would ignore it if it came from a node that is being added. If it
   * came from a voter, the thread would wait for the server's lock, which a leader that is stepping
   * down holds while it waits 5 s for that thread.
   */
  private void checkTerm(long term, long peerTerm) throws IOException {
    if (peerTerm > term) {
      onOutdatedTerm.accept(term);
      throw new IOException("term " + term + " has been followed by term " + peerTerm);
    }
  }

  /**
   * A peer refuses entries that it has committed already, as after a lost reply, and Ratis does not
   * then count them as held: a hand-over or a change of voters would wait for ever. What a peer in
   * no later term has committed is in the leader's log, so such a refusal is as good as a success.
   */
  private static AppendEntriesReplyProto creditCommitted(
      AppendEntriesRequestProto request, AppendEntriesReplyProto reply) {
    long committed = reply.getFollowerCommit();
    if (reply.getResult() != AppendEntriesReplyProto.AppendResult.INCONSISTENCY
        || request.getEntriesCount() == 0
        || request.getEntries(0).getIndex() > committed) {
      return reply;
    }
    return reply.toBuilder()
        .setResult(AppendEntriesReplyProto.AppendResult.SUCCESS)
        .setMatchIndex(committed)
        .setNextIndex(committed + 1)
        .build();
  }

  private byte[] call(RaftEnvelope.Kind kind, RaftRpcRequestProto header, MessageLite request)
      throws IOException {
    long node = RaftIds.node(header.getReplyId());
    try {
      return transport
          .call(node, RaftEnvelope.wrap(settings, node, kind, request.toByteArray()))
          .get();
    } catch (ExecutionException e) {
      // Always wrapped: Ratis takes an InterruptedIOException as the order to stop sending for
      // good.
      throw new IOException("node " + RaftIds.name(node) + " did not answer", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
