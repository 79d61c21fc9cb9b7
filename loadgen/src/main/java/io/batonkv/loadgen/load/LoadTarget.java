package io.batonkv.loadgen.load;

import io.batonkv.transport.connect.Route;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a driver puts load on: its clients, numbered from 0, of Baton or of another store. A
 * callback gets null, or why the client could not connect.
 */
public abstract class LoadTarget {
  /** Makes the client's first link. */
  public abstract void connect(int client, Consumer<@Nullable String> callback);

  /** Makes the rest of its links. */
  public void connectToPrimaries(int client, Consumer<@Nullable String> callback) {
    callback.accept(null);
  }

  public abstract List<Route> routes();

  /** Fails what is in flight, whose listeners must not start more. */
  public abstract void close();

  abstract int clients();

  /** The listener runs on the loop once for each operation, never before its start has returned. */
  abstract TargetCall newCall(Runnable listener);

  /** Whether answers carry versions, without which a stale read cannot be told. */
  abstract boolean hasVersions();

  /** Adds the GETs and READs since the clients were made, or with a sign of -1 subtracts them. */
  abstract void addGets(DriverCounts counts, int sign);
}
