package io.batonkv.loadgen.bench;

import io.batonkv.loadgen.load.LoadTarget;
import io.batonkv.transport.connect.Route;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One driver thread's links, to Baton or to a peer. A callback gets null, or why it failed. */
interface Links {
  LoadTarget target();

  /** Makes the client's first link. */
  void connect(int client, Consumer<@Nullable String> callback);

  /** Makes the rest of its links. */
  void connectToPrimaries(int client, Consumer<@Nullable String> callback);

  boolean seesCluster();

  List<Route> routes();

  /** Fails what is in flight. */
  void closeLinks();

  /** Frees what the links shared. Unlike the rest, it is called from outside the thread. */
  void release();
}
