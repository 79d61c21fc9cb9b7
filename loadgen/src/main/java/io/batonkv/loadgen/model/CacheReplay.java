package io.batonkv.loadgen.model;

import io.batonkv.loadgen.load.Instrument;
import io.batonkv.loadgen.report.Result;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.AsyncSteps;
import java.util.concurrent.CompletableFuture;

/**
 * Plays the order of a process's real posts and received messages, by link, through a model of a
 * NIC's cache. Each is played as it happens, which gives what a stored trace would, in no memory.
 * Thread-safe, at the price of a lock for each post.
 */
public final class CacheReplay {
  private final int entries;
  private final QpCache cache;
  private int links;

  public CacheReplay(int entries) {
    this.entries = entries;
    cache = new QpCache(entries);
  }

  /** One for each loop. */
  public Tap tap() {
    return new Tap();
  }

  public synchronized Result.Replayed result() {
    long uses = cache.hits() + cache.misses();
    return new Result.Replayed(entries, uses == 0 ? 0 : (double) cache.misses() / (double) uses);
  }

  private synchronized int addLink() {
    return links++;
  }

  private synchronized void use(int link) {
    cache.touch(link);
  }

  /** Feeds the replay from one loop's links, during that loop's measured time. */
  public final class Tap implements Instrument {
    private boolean measuring;

    private Tap() {}

    public Connector around(Connector connector) {
      return new Connector() {
        @Override
        public CompletableFuture<Connection> connect() {
          return follow(connector.connect());
        }

        @Override
        public CompletableFuture<Connection> connect(int rail) {
          return follow(connector.connect(rail));
        }
      };
    }

    private CompletableFuture<Connection> follow(CompletableFuture<Connection> real) {
      CompletableFuture<Connection> tapped = real.thenApply(this::tapped);
      AsyncSteps.whenDone(tapped, connection -> {}, failure -> real.cancel(false));
      return tapped;
    }

    private Connection tapped(Connection real) {
      int link = addLink();
      Runnable onUse =
          () -> {
            if (measuring) {
              use(link);
            }
          };
      return new Connection(
          new TappedLink(real.link(), onUse), real.route(), real.greeting(), real.rails());
    }

    @Override
    public void begin(long nowNs) {
      measuring = true;
    }

    @Override
    public void end(long nowNs) {
      measuring = false;
    }
  }
}
