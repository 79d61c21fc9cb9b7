package io.batonkv.server.cluster;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.map.Member;
import io.batonkv.server.access.Caller;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import java.io.InterruptedIOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's control links, and the thread that they run on. It answers from the first moment of a
 * start, because other nodes must be able to ask a starting node what it is, and to tell it that
 * its address is a member's.
 */
public final class ControlPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  /** A start that takes longer than this says in the log what it waits for. */
  private static final long QUIET_NS = SECONDS.toNanos(2);

  private static final long RETRY_MS = 100;
  private static final int MAX_CALLERS = 16;

  /** It never spins: no message of the control plane is worth a core that a worker could use. */
  final LoopThread thread = new LoopThread("baton-control", Duration.ZERO);

  final Dialer dialer;
  final Duration callTimeout;
  final long process = NodeContext.newId();

  /** Completes when the node is to stop, which ends every wait. */
  final CompletableFuture<Boolean> stopping;

  private final Readiness readiness;
  private final long openedAtNs = System.nanoTime();
  private final Map<String, PeerIntent> callers = new ConcurrentHashMap<>();
  private volatile ProbeReply starting;
  private volatile ControlServer.Handler handler = this::answerWhileStarting;
  private Runnable endReturn = () -> {};
  private String logged = "";

  public ControlPort(
      Credentials credentials, Duration lease, Readiness readiness, CompletableFuture<?> stop) {
    this.readiness = readiness;
    stopping = stop.thenApply(any -> true);
    callTimeout = NodeContext.callTimeout(lease);
    dialer = new Dialer(thread, new DialSettings(TcpDialer.NAME, credentials, callTimeout, 1));
    starting = new ProbeReply(ProbeReply.State.STARTING, process, Member.NONE, 0, "", "", 0, null);
  }

  /** Completes exceptionally if the thread fails. */
  public CompletableFuture<?> ended() {
    return thread.ended();
  }

  /** Takes the links of visitors while the node starts. Members are told to come back. */
  public Service.Owner receiveWhileStarting(PeerIntent intent, Caller caller) throws DialException {
    if (intent.cluster() != 0 || intent.worker() != PeerIntent.CONTROL) {
      noteCall(intent);
      throw stillStarting();
    }
    return owner(caller);
  }

  public DialException stillStarting() {
    return new DialException(
        DialException.Reason.STARTING, "the node is not ready: " + readiness.phase());
  }

  @Override
  public void close() {
    thread.close();
    dialer.close();
  }

  Service.Owner owner(Caller caller) {
    ControlGuard guard = new ControlGuard(caller, request -> handler.handle(request));
    return new Service.Owner(
        thread, link -> ControlServer.serve(thread.loop(), thread, link, guard));
  }

  void answerWith(ControlServer.Handler next) {
    handler = next;
  }

  /** What probes are told for as long as the node is starting. */
  void setProbeState(ProbeReply.State state, long founder) {
    starting = new ProbeReply(state, process, Member.NONE, founder, "", "", 0, null);
  }

  /**
   * A member's recovery may take minutes. Meanwhile it shows its map to probes, and calls the other
   * members in case one has lost its disk.
   */
  public void beginReturn(NodeIdentity saved) {
    starting =
        new ProbeReply(
            ProbeReply.State.RETURNING, process, saved.node(), 0, "", "", 0, saved.map());
    Member last = saved.map().member(saved.node());
    if (last != null) {
      ControlLinks links =
          new ControlLinks(thread, dialer, saved.map().id(), last, this::answerWhileStarting);
      MemberCalls calls = new MemberCalls(thread.loop(), links, last, saved.map());
      thread.await(
          () -> {
            links.learn(saved.map());
            calls.callAll();
          });
      endReturn =
          () -> {
            calls.stop();
            links.close();
          };
    }
  }

  /** Before the member's own control plane takes over the calls. */
  void endReturn() {
    thread.await(endReturn);
  }

  /** Remembers a cluster's member that dialled this address for one of its own. */
  boolean noteCall(PeerIntent intent) {
    boolean isCall =
        intent.cluster() != 0 && intent.to() != Member.NONE && !intent.address().isEmpty();
    if (isCall && (callers.size() < MAX_CALLERS || callers.containsKey(intent.address()))) {
      callers.put(intent.address(), intent);
    }
    return isCall;
  }

  /** By the address of the member that made it, each call so far. */
  Map<String, PeerIntent> calls() {
    return Map.copyOf(callers);
  }

  /** Forgets the calls from addresses that have since shown that they are not of that cluster. */
  void forgetCallsDisprovedBy(ProbeResults probes) {
    probes
        .replies()
        .forEach(
            (address, reply) -> {
              PeerIntent call = callers.get(address);
              if (call != null
                  && reply.state() != ProbeReply.State.STARTING
                  && (reply.map() == null || reply.map().id() != call.cluster())) {
                callers.remove(address, call);
              }
            });
  }

  boolean wasCalledAs(long node) {
    return callers.values().stream().anyMatch(call -> call.to() == node);
  }

  Duration openFor() {
    return Duration.ofNanos(System.nanoTime() - openedAtNs);
  }

  /** It leaves room for a call that the node which is asked makes in its turn. */
  private Duration visitTimeout() {
    return callTimeout.multipliedBy(2);
  }

  ProbeResults probe(Collection<String> addresses, long about, Predicate<ProbeResults> enough) {
    return ProbeResults.of(thread, dialer, visitTimeout(), addresses, about, enough);
  }

  /** Makes one call as a visitor. Null if it fails. */
  byte @Nullable [] tryCall(String address, byte[] request) {
    ControlClient client = ControlClient.visiting(thread.loop(), dialer, address, visitTimeout());
    try {
      return AsyncSteps.on(thread, () -> client.call(request)).join();
    } catch (CompletionException e) {
      LOG.debug("{} did not take a request", address, e);
      return null;
    } finally {
      thread.await(client::close);
    }
  }

  /** Pauses before the next try, and tells the operator what for. */
  void waitFor(String what) throws InterruptedIOException {
    readiness.explain("waiting for " + what);
    if (!what.equals(logged) && openFor().toNanos() > QUIET_NS) {
      logged = what;
      LOG.info("waiting for {}", what);
    }
    stopping.copy().completeOnTimeout(false, RETRY_MS, MILLISECONDS).join();
    if (stopping.isDone()) {
      throw new InterruptedIOException("stopped while waiting for " + what);
    }
  }

  CompletableFuture<byte[]> answerWhileStarting(ByteBuffer request) throws ProtocolException {
    ControlTopic topic = ControlTopic.of(request);
    if (topic == ControlTopic.CLOCK && starting.state() == ProbeReply.State.EMPTY) {
      return tellTime(System.currentTimeMillis());
    } else if (topic != ControlTopic.PROBE) {
      return CompletableFuture.failedFuture(stillStarting());
    }
    ProbeReply now = starting;
    return CompletableFuture.completedFuture(
        new ProbeReply(
                now.state(),
                process,
                now.node(),
                now.founder(),
                "",
                readiness.phase(),
                0,
                now.map())
            .encode());
  }

  static CompletableFuture<byte[]> tellTime(long wallMs) {
    return CompletableFuture.completedFuture(
        ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(wallMs).array());
  }
}
