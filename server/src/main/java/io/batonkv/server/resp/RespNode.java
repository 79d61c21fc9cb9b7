package io.batonkv.server.resp;

import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.access.Access;
import io.batonkv.server.cluster.MemberStatus;
import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.time.ExpiryClock;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.DialSettings;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * What the Redis port knows of its node. Any thread may use it.
 *
 * @param dialling how it reaches other nodes
 * @param metrics gives the value of one, by its name
 * @param config what CONFIG GET shows
 * @param bufferBytes what all connections together may hold, beyond a little each
 */
public record RespNode(
    DialSettings dialling,
    Access access,
    Greeter greeter,
    Supplier<MemberStatus> status,
    ExpiryClock clock,
    NodeStats stats,
    ToLongFunction<String> metrics,
    Map<String, String> config,
    int maxConnections,
    long bufferBytes) {

  /** Says what the node tells a new link. */
  public interface Greeter {
    Greeting greet() throws DialException;
  }

  /** The time that expiries are told by. */
  long wallMs() {
    return clock.toWallMs(clock.nowMs());
  }

  boolean isAt(String address) {
    MemberStatus now = status.get();
    Member self = now.map().member(now.self());
    return self != null && self.address().equals(address);
  }
}
