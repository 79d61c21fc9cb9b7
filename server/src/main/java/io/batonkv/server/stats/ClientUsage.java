package io.batonkv.server.stats;

/**
 * What one client's link has cost the node. The link's worker alone writes the counts. Another
 * thread may {@link #read} them, and gets recent ones.
 */
public final class ClientUsage {
  /**
   * The counts at one moment, or between two.
   *
   * @param workNs what workers took to carry out its requests, apart from the log and the network
   * @param oneSidedGets as the client has reported them
   */
  public record Reading(
      long requests, long writes, long bytesIn, long bytesOut, long workNs, long oneSidedGets) {
    public static final Reading EMPTY = new Reading(0, 0, 0, 0, 0, 0);

    public Reading since(Reading earlier) {
      return new Reading(
          requests - earlier.requests,
          writes - earlier.writes,
          bytesIn - earlier.bytesIn,
          bytesOut - earlier.bytesOut,
          workNs - earlier.workNs,
          oneSidedGets - earlier.oneSidedGets);
    }
  }

  private final String address;
  private final String fabric;
  private final long openedAtNs;
  private long requests;
  private long writes;
  private long bytesIn;
  private long bytesOut;
  private long workNs;
  private long oneSidedGets;

  public ClientUsage(String address, String fabric, long openedAtNs) {
    this.address = address;
    this.fabric = fabric;
    this.openedAtNs = openedAtNs;
  }

  public String address() {
    return address;
  }

  public String fabric() {
    return fabric;
  }

  public long openedAtNs() {
    return openedAtNs;
  }

  public void onRequest(int bytes, boolean write) {
    requests++;
    writes += write ? 1 : 0;
    bytesIn += bytes;
  }

  public void onReply(int bytes) {
    bytesOut += bytes;
  }

  public void onWork(long timeNs) {
    workNs += timeNs;
  }

  public void onOneSidedGets(long gets) {
    oneSidedGets += gets;
  }

  public Reading read() {
    return new Reading(requests, writes, bytesIn, bytesOut, workNs, oneSidedGets);
  }
}
