package io.batonkv.loadgen.model;

import java.util.List;
import java.util.Locale;

/**
 * What a kind of NIC costs.
 *
 * @param name a built-in profile's, or the path of the user's file
 * @param hitNs to serve a small operation whose queue pair is cached
 * @param missNs more, when it is not
 * @param latencyNs of the wire, each way
 */
public record NicProfile(
    String name,
    long hitNs,
    long missNs,
    int cacheEntries,
    long latencyNs,
    double gigabitsPerSecond) {
  static final List<String> BUILT_IN = List.of("cx3", "cib", "cx5", "cx6");

  /** InfiniBand's route, transport and acknowledgement headers, and its two checksums. */
  private static final int HEADER_BYTES = 30;

  /** A built-in profile, or else the one in a file. */
  public static NicProfile of(String nameOrFile) {
    String name = nameOrFile.strip().toLowerCase(Locale.ROOT);
    return BUILT_IN.contains(name) ? ProfileFile.builtIn(name) : ProfileFile.read(nameOrFile);
  }

  /** The same NIC if it kept no state for a connection, and so could not miss. */
  public NicProfile stateless() {
    return new NicProfile(name, hitNs, 0, Integer.MAX_VALUE, latencyNs, gigabitsPerSecond);
  }

  long transferNs(int bytes) {
    return Math.round((bytes + HEADER_BYTES) * 8 / gigabitsPerSecond);
  }
}
