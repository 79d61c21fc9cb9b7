package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.DifferentStoresException;
import io.batonkv.protocol.map.Roster;
import io.batonkv.protocol.map.SeedAnswer;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What the nodes at some addresses said to a probe that went to all at once.
 *
 * @param replies by {@code HOST:PORT}, in the order of the addresses
 * @param failures of those that were heard to fail
 */
public record ProbeResults(Map<String, ProbeReply> replies, Map<String, IOException> failures) {
  /**
   * Blocks until every node has replied or failed, or until what has come is enough.
   *
   * @param about see {@link ProbeReply}
   */
  public static ProbeResults of(
      LoopThread thread,
      Dialer dialer,
      Duration timeout,
      Collection<String> addresses,
      long about,
      Predicate<ProbeResults> enough) {
    Map<String, CompletableFuture<byte[]>> calls = new LinkedHashMap<>();
    List<ControlClient> clients = new ArrayList<>();
    thread.await(
        () -> {
          for (String address : new LinkedHashSet<>(addresses)) {
            ControlClient client = ControlClient.visiting(thread.loop(), dialer, address, timeout);
            clients.add(client);
            calls.put(address, client.call(ProbeReply.request(about)));
          }
        });
    try {
      while (true) {
        List<CompletableFuture<?>> awaited = new ArrayList<>(List.of(thread.ended()));
        calls.values().stream().filter(call -> !call.isDone()).forEach(awaited::add);
        ProbeResults soFar = of(calls);
        if (awaited.size() == 1 || thread.ended().isDone() || enough.test(soFar)) {
          return soFar;
        }
        CompletableFuture.anyOf(awaited.toArray(CompletableFuture[]::new))
            .handle((a, b) -> true)
            .join();
      }
    } finally {
      thread.await(() -> clients.forEach(ControlClient::close));
    }
  }

  private static ProbeResults of(Map<String, CompletableFuture<byte[]>> calls) {
    ProbeResults probes = new ProbeResults(new LinkedHashMap<>(), new LinkedHashMap<>());
    calls.forEach(
        (address, call) -> {
          try {
            if (call.isDone()) {
              probes.replies.put(address, ProbeReply.decode(call.join()));
            }
          } catch (CompletionException | ProtocolException e) {
            Throwable cause = requireNonNullElse(e.getCause(), e);
            probes.failures.put(
                address,
                cause instanceof DialException dial
                    ? dial
                    : new IOException(address + ": " + cause.getMessage(), cause));
          }
        });
    return probes;
  }

  public boolean hasHeardFrom(String address) {
    return replies.containsKey(address) || failures.containsKey(address);
  }

  /** The replies that came with a map. */
  public List<SeedAnswer> stores() {
    List<SeedAnswer> stores = new ArrayList<>();
    replies.forEach(
        (address, reply) -> {
          if (reply.map() != null) {
            stores.add(new SeedAnswer(address, Roster.of(reply.map())));
          }
        });
    return stores;
  }

  /** Whether a node that has replied counts all that have not as its members. */
  public boolean accountsFor(Collection<String> addresses) {
    List<SeedAnswer> stores = stores();
    return addresses.stream()
        .allMatch(
            each -> hasHeardFrom(each) || stores.stream().anyMatch(s -> s.roster().counts(each)));
  }

  /** The newest map of the store that the addresses mean. Null if no node has a map. */
  public @Nullable ClusterMap chooseMap() throws DifferentStoresException {
    List<SeedAnswer> stores = stores();
    return stores.isEmpty() ? null : newestMapOf(SeedAnswer.choose(stores).roster().store());
  }

  @Nullable ClusterMap newestMapOf(long cluster) {
    return repliesOf(cluster).values().stream()
        .map(ProbeReply::map)
        .max(Comparator.comparingLong(ClusterMap::version))
        .orElse(null);
  }

  /** By address, the replies of one store's nodes. */
  Map<String, ProbeReply> repliesOf(long cluster) {
    Map<String, ProbeReply> own = new LinkedHashMap<>(replies);
    own.values().removeIf(reply -> reply.map() == null || reply.map().id() != cluster);
    return own;
  }

  /** Throws the first failure that trying again would not cure, such as a wrong secret. */
  void throwIfRefused(Collection<String> addresses) throws IOException {
    for (String address : addresses) {
      if (failures.get(address) instanceof DialException e && !e.reason().mayPass()) {
        throw new IOException("cannot join: " + e.getMessage(), e);
      }
    }
  }
}
