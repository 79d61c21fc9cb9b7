package io.batonkv.server.access;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.User;
import io.batonkv.protocol.access.Users;
import io.batonkv.transport.connect.Authenticator;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Login;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.SecretVerifier;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Threads;
import io.batonkv.transport.tls.Engines;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Says who may log in and with what rights, and ends the links of those who no longer may. */
public final class Access implements Authenticator, AutoCloseable {
  private static final long POLL_MS = 250;

  private record Holder(Login login, Executor thread) {}

  private final NodeKeys keys;
  private final Credentials credentials;
  private final ScheduledExecutorService watcher =
      Executors.newSingleThreadScheduledExecutor(task -> Threads.daemon("baton-keys", task));
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();

  /** Weak, so that a link need not report its end. Guarded by this. */
  private final Map<Link, Holder> links = new WeakHashMap<>();

  private volatile Users users = Users.NONE;
  private volatile BooleanSupplier usersAreCurrent = () -> false;

  @SuppressWarnings("FutureReturnValueIgnored") // It runs until the close.
  public Access(NodeKeys keys) {
    this.keys = keys;
    credentials =
        keys.credentials()
            .with(
                (link, thread, proved) ->
                    tie(link, thread, new Login("", proved, link.peer(), false)));
    if (keys.hasFiles()) {
      watcher.scheduleWithFixedDelay(this::pollFiles, POLL_MS, POLL_MS, MILLISECONDS);
    }
  }

  /** What the node dials others with. */
  public Credentials credentials() {
    return credentials;
  }

  public boolean hasSecret() {
    return !credentials.secrets().get().isEmpty();
  }

  public Users users() {
    return users;
  }

  public void setUsers(Users next) {
    if (!next.equals(users)) {
      users = next;
      endRevoked();
    }
  }

  /** A member without a lease may have missed a user's removal. */
  public void followLease(BooleanSupplier hasLease) {
    usersAreCurrent = hasLease;
  }

  /** Whether the node can be sure just now that the login has not been revoked elsewhere. */
  public boolean canVouchFor(Login login) {
    return login.user().isEmpty() || knowsItsUsers();
  }

  public boolean knowsItsUsers() {
    return usersAreCurrent.getAsBoolean();
  }

  /** Without a lease the node answers no request, but its NIC would go on serving READs. */
  public void onLeaseLost() {
    end(
        (link, login) -> !login.user().isEmpty() && link.transfers() != null,
        "the node has lost its lease, and cannot tell who is still a user");
  }

  /** The listener runs, on any thread, whenever a login may have ceased to be good. */
  public void onRevocation(Runnable listener) {
    listeners.add(listener);
  }

  /** Null if its secret is no longer good. */
  public @Nullable Rights rightsOf(Login login) {
    SecretVerifier verifier = login.verifier();
    if (login.user().isEmpty()) {
      return verifier == null || verifiersOf("").contains(verifier) ? Rights.ALL : null;
    }
    User user = users.find(login.user());
    return user != null && user.verifiers().contains(requireNonNull(verifier).encode())
        ? user.rights()
        : null;
  }

  /** For a protocol that sends the secret itself. Null if that is nobody's. */
  public @Nullable Login logIn(byte[] password, String address) {
    if (Secret.lengthIn(password) < Secret.MIN_BYTES) {
      return null;
    }
    Secret secret = Secret.of(password);
    Login login = new Login(secret.user(), secret.verifier(), address, false);
    return rightsOf(login) == null ? null : login;
  }

  /** The same owner, whose links last only for as long as the login is good. */
  public Service.Owner tie(Login login, Service.Owner owner) {
    if (login.verifier() == null) {
      return owner;
    }
    return new Service.Owner(
        owner.thread(),
        link -> {
          owner.onLink().accept(link);
          tie(link, owner.thread(), login);
        });
  }

  private void tie(Link link, Executor thread, Login login) {
    synchronized (this) {
      links.put(link, new Holder(login, thread));
    }
    // After the put, so that a revocation meanwhile either finds the link or is seen here.
    if (rightsOf(login) == null || (link.transfers() != null && !canVouchFor(login))) {
      link.fail(new IOException("its login ceased to be good as it connected"));
    }
  }

  @Override
  public TlsMode tls() {
    return credentials.tls();
  }

  @Override
  public SSLEngine newEngine() {
    return Engines.accepting(keys.context());
  }

  @Override
  public List<SecretVerifier> verifiersOf(String name) {
    if (name.isEmpty()) {
      return credentials.secrets().get().stream().map(Secret::verifier).toList();
    }
    User user = users.find(name);
    return user == null
        ? List.of()
        : user.verifiers().stream().map(SecretVerifier::decode).toList();
  }

  @Override
  public DialException refusalOf(String user) {
    if (user.isEmpty()) {
      return Authenticator.super.refusalOf(user);
    }
    return knowsItsUsers()
        ? new DialException(
            DialException.Reason.SECRET,
            "the client's secret is no user's; it may have been retired, or its user removed")
        : cannotVouch();
  }

  /** A lease is soon back as a rule, so a client waits for it as it does for a start. */
  public static DialException cannotVouch() {
    return new DialException(
        DialException.Reason.STARTING, "the node has no lease, and so cannot tell who is a user");
  }

  @Override
  public void close() {
    watcher.shutdownNow();
  }

  private void pollFiles() {
    try {
      if (keys.poll()) {
        endRevoked();
      }
    } catch (RuntimeException e) {
      // The executor would otherwise stop polling, without a word.
      LoggerFactory.getLogger(Access.class).warn("cannot read the node's keys again", e);
    }
  }

  private void endRevoked() {
    end((link, login) -> rightsOf(login) == null, "its secret is no longer good");
    listeners.forEach(Runnable::run);
  }

  private synchronized void end(BiPredicate<Link, Login> which, String why) {
    for (var entries = links.entrySet().iterator(); entries.hasNext(); ) {
      Map.Entry<Link, Holder> entry = entries.next();
      Link link = entry.getKey();
      Holder holder = entry.getValue();
      if (which.test(link, holder.login)) {
        entries.remove();
        holder.thread.execute(() -> link.fail(new IOException(why)));
      }
    }
  }
}
