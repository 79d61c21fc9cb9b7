package io.batonkv.protocol.map;

import java.util.Locale;

/**
 * A node of the cluster.
 *
 * @param id positive, and kept across restarts
 * @param address {@code HOST:PORT}, as others dial it; it may change at a restart
 * @param zone what fails together with it, such as its rack; empty if that is not known
 * @param leaseNs how long the node may serve after each heartbeat that is answered
 * @param incarnation drawn at each start
 * @param losses how many of its starts found that its logs may have lost their tails
 * @param draining it is being removed
 * @param evicts it was started with {@code --when-full evict}
 */
public record Member(
    long id,
    String address,
    String zone,
    int workers,
    long leaseNs,
    long incarnation,
    long losses,
    State state,
    boolean draining,
    boolean voter,
    boolean evicts) {
  /** No node has this id. */
  public static final long NONE = 0;

  public static final int MAX_ZONE_BYTES = 63;

  /** In the order of their codes. */
  public enum State {
    UP,
    /** It is handing over its shards before a planned stop. */
    STOPPING,
    /** Its lease has ended, so it serves nothing. */
    DOWN
  }

  /** An id as users see it. */
  public static String nameOf(long id) {
    return String.format(Locale.ROOT, "%012x", id);
  }

  /** Whether a member may have it as its zone. */
  public static boolean isZone(String zone) {
    return zone.length() <= MAX_ZONE_BYTES && zone.matches("[\\w.-]*");
  }

  public boolean isAlive() {
    return state != State.DOWN;
  }

  /** Whether it may be given more to hold. */
  public boolean isWilling() {
    return state == State.UP && !draining;
  }

  public Member with(State state) {
    return new Member(
        id, address, zone, workers, leaseNs, incarnation, losses, state, draining, voter, evicts);
  }

  public Member drained() {
    return new Member(
        id, address, zone, workers, leaseNs, incarnation, losses, state, true, voter, evicts);
  }

  public Member withVote(boolean voter) {
    return new Member(
        id, address, zone, workers, leaseNs, incarnation, losses, state, draining, voter, evicts);
  }

  @Override
  public String toString() {
    return nameOf(id) + " at " + address;
  }
}
