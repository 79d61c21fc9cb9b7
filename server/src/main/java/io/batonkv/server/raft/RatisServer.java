package io.batonkv.server.raft;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.raft.RatisRegister.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftGroupIdProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftConfiguration;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.util.LifeCycle;

/** One run of a Ratis server, from its start until it is closed or closes itself. */
final class RatisServer {
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

  private final Settings settings;
  private final RatisFiles files;
  private final RegisterMachine machine;
  private final RatisRpc rpc;
  private final RaftServer server;
  private final RaftServer.Division division;
  private final LocalRequests requests;

  /** Blocks until the server runs. {@code executor} passes this node's own requests to Ratis. */
  RatisServer(
      Settings settings,
      GroupFile groupFile,
      RaftTransport transport,
      SerialExecutor executor,
      Consumer<Throwable> onFailure)
      throws IOException {
    this.settings = settings;
    RaftGroupId group = RaftIds.group(settings);
    files = new RatisFiles(groupFile.storage(), group);
    machine = new RegisterMachine(files, onFailure);
    rpc = new RatisRpc(settings, transport, files, this::stepDown);
    if (machine.voters().isEmpty() && machine.value() != null && groupFile.seed() != null) {
      throw new DamagedFileException(files.votersFile());
    }
    // Ratis falls back on the peers given here, so a founder names itself only the first time.
    boolean founding = groupFile.seed() != null && machine.voters().isEmpty();
    RatisOptions options = new RatisOptions(settings, groupFile.storage());
    options.campaignAtOnce(founding || machine.voters().equals(Set.of(settings.self())));
    server =
        RaftServer.newBuilder()
            .setServerId(RaftIds.peerId(settings.self()))
            .setGroup(
                RaftGroup.valueOf(
                    group, founding ? List.of(RaftIds.peer(settings.self())) : List.of()))
            .setOption(RaftStorage.StartupOption.RECOVER)
            .setProperties(options.properties())
            .setParameters(rpc.asParameters())
            .setThreadGroup(reportingTo(onFailure))
            .setStateMachineRegistry(
                unused -> {
                  options.allowCampaignAfterStepDown();
                  return machine;
                })
            .build();
    try {
      division = server.getDivision(group);
    } catch (IOException e) {
      server.close();
      throw e;
    }
    requests = new LocalRequests(server, group, executor);
    try {
      server.start();
      // A sole voter keeps its short timeout, which Ratis's timer may have yet to read. But the log
      // has only now been loaded, and may name more voters, whose votes take longer to come.
      if (!quorum().equals(Quorum.of(Set.of(settings.self())))) {
        options.campaignAtOnce(false);
      }
    } catch (IOException | RuntimeException e) {
      close();
      throw Futures.asIoException(e);
    }
  }

  RegisterMachine machine() {
    return machine;
  }

  LocalRequests requests() {
    return requests;
  }

  long term() {
    return division.getInfo().getCurrentTerm();
  }

  /** The term that a restart would find. */
  long storedTerm() throws IOException {
    return division.getRaftStorage().getMetadataFile().getMetadata().getTerm();
  }

  /** Checks that its files are still there, and records how far they have been applied. */
  void checkAndMarkFiles() throws IOException {
    files.checkInPlace();
    files.mark(machine.appliedIndex());
  }

  long leadingTerm() {
    // The term is read on both sides of the role, since the two do not change together.
    long term = term();
    boolean leads =
        isAlive() && division.getInfo().isLeaderReady() && quorum().all().contains(settings.self());
    return leads && term() == term ? term : Register.NONE;
  }

  long leader() {
    RaftPeerId leader = division.getInfo().getLeaderId();
    return leader == null || !isAlive() ? Register.NONE : RaftIds.node(leader.toByteString());
  }

  /** By the last configuration in the log, committed or not, as Raft requires. */
  Quorum quorum() {
    RaftConfiguration configuration = division.getRaftConf();
    return new Quorum(
        RaftIds.nodes(configuration.getCurrentPeers()),
        RaftIds.nodes(configuration.getPreviousPeers()));
  }

  /**
   * The term of the log's last entry, if this node does not lead, and its log has these voters and
   * no later version than this. Otherwise {@link Register#NONE}.
   */
  long termIfNoLaterThan(long version, Set<Long> voters) throws IOException {
    RaftLog log = division.getRaftLog();
    TermIndex last = log.getLastEntryTermIndex();
    long applied = machine.appliedIndex();
    Register.Value value = machine.value();
    if (last == null || value == null || !quorum().equals(Quorum.of(voters))) {
      return Register.NONE;
    }
    long latest = value.version();
    for (long index = applied + 1; index <= last.getIndex(); index++) {
      LogEntryProto entry = log.get(index);
      if (entry == null) {
        return Register.NONE;
      } else if (entry.hasStateMachineLogEntry()) {
        ByteBuffer command = entry.getStateMachineLogEntry().getLogData().asReadOnlyByteBuffer();
        latest = Math.max(latest, RaftCommand.decode(command).next().version());
      }
    }
    // The end of the log is read again, in case this node has led meanwhile.
    boolean unchanged = !division.getInfo().isLeader() && last.equals(log.getLastEntryTermIndex());
    return unchanged && latest <= version ? last.getTerm() : Register.NONE;
  }

  /** Gives Ratis the request with which the leader of that term would hand over to this node. */
  byte[] campaignAfter(long term) throws IOException {
    RaftPeerId leader = division.getInfo().getLeaderId();
    if (leader == null) {
      throw new IOException("there is no leader to follow on from");
    }
    RaftGroupIdProto.Builder group =
        RaftGroupIdProto.newBuilder().setId(RaftIds.group(settings).toByteString());
    return startElection(
        StartLeaderElectionRequestProto.newBuilder()
            .setServerRequest(
                RaftRpcRequestProto.newBuilder()
                    .setRequestorId(leader.toByteString())
                    .setRaftGroupId(group))
            .setLeaderLastEntry(TermIndex.valueOf(term, 0).toProto())
            .build());
  }

  /** Completes once all that is committed now has been applied. */
  CompletableFuture<Void> whenCurrent() {
    return machine.whenApplied(division.getRaftLog().getLastCommittedIndex());
  }

  boolean isAlive() {
    return division.getInfo().isAlive();
  }

  /** Whether this node is no longer a voter, which is the only good reason for Ratis to close. */
  boolean wasRemoved() {
    return rpc.wasDismissed() || !quorum().voters().contains(settings.self());
  }

  byte[] requestVote(RequestVoteRequestProto request) throws IOException {
    if (division.getInfo().getLifeCycleState() == LifeCycle.State.STARTING) {
      finishStarting(request.getServerRequest());
    }
    RequestVoteReplyProto reply = server.requestVote(request);
    if (!request.getPreVote()) {
      // Orders the record of the vote before the reply.
      files.syncLogNames();
    }
    return reply.toByteArray();
  }

  /** Waits for the disk: Ratis acknowledges at once a duplicate of entries that it still writes. */
  byte[] appendEntries(AppendEntriesRequestProto request, BooleanSupplier keepWaiting)
      throws IOException {
    return Futures.await(
            server.appendEntriesAsync(request), () -> isAlive() && keepWaiting.getAsBoolean())
        .toByteArray();
  }

  byte[] installSnapshot(InstallSnapshotRequestProto request) throws IOException {
    if (machine.isInstalling()) {
      throw new IOException("the last snapshot is still being loaded");
    }
    byte[] reply = server.installSnapshot(request).toByteArray();
    // Orders the snapshot's new name before the reply, which counts as holding its entries.
    files.syncInstalledSnapshot();
    return reply;
  }

  byte[] startElection(StartLeaderElectionRequestProto request) throws IOException {
    return server.startLeaderElection(request).toByteArray();
  }

  void close() throws IOException {
    server.close();
    // If the division began to close by itself, that returned while it still held its files.
    long startNs = System.nanoTime();
    while (division.getInfo().getLifeCycleState() != LifeCycle.State.CLOSED) {
      if (System.nanoTime() - startNs > CLOSE_TIMEOUT.toNanos()) {
        throw new IOException(
            "the Raft server did not stop within " + CLOSE_TIMEOUT.toSeconds() + " s");
      }
      LockSupport.parkNanos(1_000_000);
    }
  }

  /**
   * Lets a new voter vote. Ratis keeps one in the state STARTING, in which it refuses to vote,
   * until the leader's first append after the change of voters has begun. If the leader loses its
   * term just before that append, every candidate may need the new voter's vote, and none could be
   * elected. In Raft a server votes whether or not it knows that it is a voter.
   *
   * <p>So this gives Ratis the heartbeat that was lost. It has no entries, commits nothing and is
   * in the server's own term, so it changes neither the log, the term nor the vote. Ratis accepts
   * it only from the leader that it knows; after a restart it knows none, and the candidate stands
   * in. If no append is accepted within an election timeout, the server stops as if it had been
   * removed, and the next request starts it afresh.
   */
  private void finishStarting(RaftRpcRequestProto fromCandidate) throws IOException {
    RaftRpcRequestProto.Builder header = fromCandidate.toBuilder();
    RaftPeerId leader = division.getInfo().getLeaderId();
    if (leader != null) {
      header.setRequestorId(leader.toByteString());
    }
    appendEntries(
        AppendEntriesRequestProto.newBuilder()
            .setServerRequest(header)
            .setLeaderTerm(term())
            .setLeaderCommit(RaftLog.INVALID_LOG_INDEX)
            .setInitializing(false)
            .build(),
        () -> true);
  }

  private void stepDown(long term) {
    requests.stepDown(() -> term() == term);
  }

  /** Ratis does not notice the death of one of its threads. */
  private static ThreadGroup reportingTo(Consumer<Throwable> onFailure) {
    return new ThreadGroup("baton-raft") {
      @Override
      public void uncaughtException(Thread thread, Throwable e) {
        onFailure.accept(e);
      }
    };
  }
}
