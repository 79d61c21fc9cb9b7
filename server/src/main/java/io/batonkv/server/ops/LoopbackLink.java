package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Commands;
import io.batonkv.transport.connect.Acceptor;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Slice;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiConsumer;

/** Both ends of one link in this process, joined by the handshake that nodes and clients use. */
final class LoopbackLink {
  static final int REGION_BYTES = 4096;

  private static final Duration TIMEOUT = Duration.ofSeconds(20);
  private static final SecureRandom RANDOM = new SecureRandom();

  private LoopbackLink() {}

  static void connect(FabricListener fabric) throws IOException {
    run(fabric, List.of(), (link, outcome) -> outcome.complete(true));
  }

  /** Fails unless a READ from these local addresses returns what the fabric's region holds. */
  static void read(FabricListener fabric, RegionMemory region, List<InetAddress> from)
      throws IOException {
    byte[] written = randomBytes(REGION_BYTES);
    region.growTo(REGION_BYTES);
    region.pieceAt(0).put(0, written);
    run(
        fabric,
        from,
        (link, outcome) -> {
          OneSided memory = requireNonNull(link.oneSided());
          Slice into = memory.take(REGION_BYTES);
          // A new link refuses only if it has failed, and will then say why.
          if (into != null) {
            memory.readRegion(
                into,
                REGION_BYTES,
                0,
                (slice, token) -> {
                  if (slice.bytes().slice(0, REGION_BYTES).equals(ByteBuffer.wrap(written))) {
                    outcome.complete(true);
                  } else {
                    outcome.completeExceptionally(
                        new IOException("a READ returned the wrong bytes"));
                  }
                  memory.release(slice);
                },
                0);
          }
        });
  }

  private static void run(
      FabricListener fabric,
      List<InetAddress> from,
      BiConsumer<Link, CompletableFuture<Boolean>> trial)
      throws IOException {
    Secret secret = Secret.of(HexFormat.of().formatHex(randomBytes(16)).getBytes(UTF_8));
    CompletableFuture<Boolean> outcome = new CompletableFuture<>();
    // A fabric must close while the threads that own its links still run.
    try (LoopThread node = new LoopThread("baton-doctor-node");
        LoopThread client = new LoopThread("baton-doctor-client");
        fabric;
        Dialer dialer =
            new Dialer(
                client, new DialSettings(fabric.name(), Credentials.of(secret), TIMEOUT, 1, from));
        Acceptor acceptor =
            new Acceptor(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      Service.Owner owner = new Service.Owner(node, link -> link.start(new FailOnClose(outcome)));
      acceptor.serve(
          new Service(secret, List.of(fabric), Map.of(), ByteBuffer.allocate(0), () -> owner));
      client.execute(
          () ->
              AsyncSteps.then(
                  dialer.to(List.of(acceptor.address())).connect(),
                  outcome,
                  made -> {
                    made.link().start(new FailOnClose(outcome));
                    trial.accept(made.link(), outcome);
                  }));
      outcome.join();
    } catch (CompletionException e) {
      throw new IOException(Commands.reason(e), e);
    }
  }

  private static byte[] randomBytes(int length) {
    byte[] bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  private record FailOnClose(CompletableFuture<Boolean> outcome) implements Link.Listener {
    @Override
    public void onMessage(ByteBuffer buffer, int offset, int length) {}

    @Override
    public void onWritable() {}

    @Override
    public void onClosed(IOException cause) {
      outcome.completeExceptionally(cause);
    }
  }
}
