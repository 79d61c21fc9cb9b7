package io.batonkv.server.resp;

import io.batonkv.protocol.access.Rights;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.transport.connect.Login;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What commands know of the connection that sent them, and may change. */
final class CommandClient {
  /** The connection's side of its commands. */
  interface Flow {
    /** Whether it may hold so many more bytes. If not, it will soon offer its commands again. */
    boolean affords(long bytes);

    /** There are new replies, and the commands that had to wait may go on. */
    void resume();
  }

  /** A key as WATCH saw it. The stamp tells of an absent key that has since come and gone, too. */
  record Watched(long stamp, long deadlineMs) {}

  final RespWorker worker;
  final Flow flow;
  final long id;
  final ClientUsage usage;
  final RespWriter out;

  boolean authenticated;

  /** Null before AUTH, and at a node that has no secret. */
  private @Nullable Login login;

  Rights rights = Rights.ALL;
  boolean quitting;

  /** Whether a reply was lost for want of heap, so that the connection must be closed. */
  boolean heapFull;

  /** Whether the command that has just been taken is a write, for the usage. */
  boolean tookWrite;

  String name = "";
  String libraryName = "";
  String libraryVersion = "";

  /** The commands since MULTI, or null outside one. */
  @Nullable List<Invocation> queued;

  /** Whether one of those was refused, so that EXEC will be. */
  boolean spoiled;

  final Map<ByteBuffer, Watched> watched = new LinkedHashMap<>();

  /**
   * Whether EXEC must fail: a watched key has changed, or a WATCH was not carried out, which a
   * client that pipelines does not know.
   */
  boolean watchFailed;

  long queuedBytes;
  long watchedBytes;

  CommandClient(RespWorker worker, Flow flow, long id, String address) {
    this.worker = worker;
    this.flow = flow;
    this.id = id;
    usage = new ClientUsage(address, "resp", worker.loop.nowNs());
    out = new RespWriter(worker.loop.buffers(), length -> {});
    reset();
  }

  void onHeapFull() {
    heapFull = true;
    quitting = true;
    flow.resume();
  }

  /** Runs what a call's answer leads to, where no caller would catch the end of the heap. */
  void guard(Runnable action) {
    try {
      action.run();
    } catch (OutOfMemoryError e) {
      onHeapFull();
    }
  }

  void logIn(Login login, Rights rights) {
    // EXEC would tell the new user whether the old one's keys have changed.
    if (!watched.isEmpty() && !rights.equals(this.rights)) {
      unwatch();
      watchFailed = true;
    }
    this.login = login;
    this.rights = rights;
    authenticated = true;
  }

  String userName() {
    return login == null || login.user().isEmpty() ? "default" : login.user();
  }

  boolean isVouchedFor() {
    return login == null || worker.node.access().canVouchFor(login);
  }

  boolean isRevoked() {
    return login != null && worker.node.access().rightsOf(login) == null;
  }

  void unwatch() {
    watched.clear();
    watchedBytes = 0;
    watchFailed = false;
  }

  void endMulti() {
    queued = null;
    queuedBytes = 0;
    spoiled = false;
    unwatch();
  }

  void reset() {
    endMulti();
    name = "";
    out.protocol = 2;
    login = null;
    rights = Rights.ALL;
    authenticated = !worker.node.access().hasSecret();
  }
}
