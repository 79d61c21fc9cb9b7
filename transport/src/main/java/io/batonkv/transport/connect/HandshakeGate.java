package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * Lets only so many of one port's TLS handshakes be under way. The others wait before either end
 * has computed anything.
 *
 * <p>Thousands at once would share the cores until all had timed out, and their state would make
 * the node's collections outlast its lease. Hosts take turns, so a flood from one holds up no
 * other. Of one host's, the newest goes first, because the oldest is about to give up.
 */
public final class HandshakeGate {
  static final int PLACES = 512;
  static final int PLACES_PER_HOST = 32;

  /** One that takes longer goes on, but gives up its place. Its peer may never answer. */
  static final long PLACE_NS = MILLISECONDS.toNanos(500);

  private final Loop loop;
  private final Map<InetAddress, Host> hosts = new HashMap<>();

  /** Those that have a handshake waiting and room for it, in the order of their turns. */
  private final Set<Host> ready = new LinkedHashSet<>();

  private final Deferred admit = new Deferred(this::admit);
  private int taken;
  private long arrivals;

  public HandshakeGate(Loop loop) {
    this.loop = loop;
  }

  /** Completes when the handshake may begin, unless its {@code outcome} is settled first. */
  public CompletableFuture<Boolean> enter(InetAddress source, CompletableFuture<?> outcome) {
    Ticket ticket = new Ticket(hosts.computeIfAbsent(source, Host::new));
    ticket.host.waiting.put(ticket.arrival, ticket);
    ticket.host.settle();
    AsyncSteps.whenDone(outcome, any -> ticket.leave(), failure -> ticket.leave());
    return ticket.admitted;
  }

  private void admit() {
    while (taken < PLACES && !ready.isEmpty()) {
      Host host = ready.iterator().next();
      ready.remove(host);
      requireNonNull(host.waiting.pollLastEntry()).getValue().takePlace();
    }
  }

  private final class Host {
    final InetAddress address;
    final TreeMap<Long, Ticket> waiting = new TreeMap<>();
    int places;

    Host(InetAddress address) {
      this.address = address;
    }

    void settle() {
      if (!waiting.isEmpty() && places < PLACES_PER_HOST) {
        ready.add(this);
      } else {
        ready.remove(this);
      }
      if (waiting.isEmpty() && places == 0) {
        hosts.remove(address, this);
      }
      loop.defer(admit);
    }
  }

  private final class Ticket {
    final Host host;
    final long arrival = arrivals++;
    final CompletableFuture<Boolean> admitted = new CompletableFuture<>();
    private final Timer lapse = new Timer(this::leave);
    private boolean hasPlace;

    Ticket(Host host) {
      this.host = host;
    }

    void takePlace() {
      hasPlace = true;
      taken++;
      host.places++;
      host.settle();
      loop.schedule(lapse, loop.nowNs() + PLACE_NS);
      admitted.complete(true);
    }

    void leave() {
      if (hasPlace) {
        hasPlace = false;
        taken--;
        host.places--;
        loop.cancel(lapse);
      }
      host.waiting.remove(arrival);
      host.settle();
    }
  }
}
