package io.batonkv.loadgen.check;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import io.batonkv.loadgen.check.ObservedReply.Outcome;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A {@link Teller} in a JVM of its own, so that it can be killed in the middle of a transaction.
 * Orders go to its stdin, and it answers on stdout with each draft and then the outcome.
 */
final class TellerProcess implements Teller.Desk, AutoCloseable {
  /** About as long as a commit takes, so that kills fall before, within and after one. */
  private static final long MAX_KILL_DELAY_NS = MILLISECONDS.toNanos(3);

  private final Process process;
  private final Path log;
  private final ObjectOutputStream orders;
  private final ObjectInputStream answers;
  private boolean doomed;
  private boolean killed;

  /** It inherits the network namespace of the calling thread. */
  TellerProcess(ClusterAccess access, Duration timeout, Path directory) throws IOException {
    log = directory.resolve("killed-clients.log");
    // A killed JVM leaves files behind. In here, they are removed with the check's own.
    List<String> flags =
        List.of("-Djava.io.tmpdir=" + Files.createDirectories(directory.resolve("tmp")));
    process =
        new ProcessBuilder(JavaCommand.of(flags, TellerProcess.class.getName(), List.of()))
            .redirectError(Redirect.appendTo(log.toFile()))
            .start();
    orders = new ObjectOutputStream(process.getOutputStream());
    send(orders, access);
    send(orders, timeout);
    answers = new ObjectInputStream(process.getInputStream());
  }

  /** It ends with its stdin, and so with the check. */
  public static void main(String[] arguments) throws IOException {
    ObjectInputStream orders = new ObjectInputStream(System.in);
    ObjectOutputStream answers = new ObjectOutputStream(System.out);
    BatonClient.Builder builder = ((ClusterAccess) receive(orders)).client();
    try (BatonClient client = builder.timeout((Duration) receive(orders)).connect()) {
      send(answers, true);
      while (true) {
        Teller.Order order = (Teller.Order) receive(orders);
        send(answers, Teller.using(client).perform(order, draft -> send(answers, draft)));
      }
    } catch (UnavailableException e) {
      send(answers, false);
    }
  }

  /** Waits for its client, and returns false if that found no node. */
  boolean connects() throws IOException {
    return (Boolean) receive(answers);
  }

  /** Has it killed once the function of its next transaction has run. */
  void doom() {
    doomed = true;
  }

  boolean wasKilled() {
    return killed;
  }

  @Override
  public Outcome perform(Teller.Order order, Consumer<Teller.Draft> drafts) throws IOException {
    send(orders, order);

    try {
      while (true) {
        Object answer = receive(answers);
        if (answer instanceof Outcome outcome) {
          return outcome;
        }
        drafts.accept((Teller.Draft) answer);
        if (doomed && !killed) {
          LockSupport.parkNanos(new SplittableRandom(order.seed()).nextLong(MAX_KILL_DELAY_NS));
          // This leaves the pipe open, which may hold a later draft.
          killed = process.toHandle().destroyForcibly();
        }
      }
    } catch (IOException e) {
      if (killed) {
        return Outcome.UNKNOWN;
      }
      throw new IOException("a client's process ended by itself: see " + log.getFileName(), e);
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  private static void send(ObjectOutputStream out, Object message) {
    try {
      out.reset();
      out.writeObject(message);
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Object receive(ObjectInputStream in) throws IOException {
    try {
      return in.readObject();
    } catch (ClassNotFoundException e) {
      throw new IOException(e);
    }
  }
}
