package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.load.Plan;
import io.batonkv.protocol.region.Bucket;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The profiles against the published measurements in nic-curves.csv. */
@Tag("untimed")
class CurvesTest {
  private static final double TOLERANCE = 0.15;

  @ParameterizedTest
  @ValueSource(strings = {"cx3", "cib", "cx5", "cx6"})
  void withSchedulingOffEveryPublishedPointIsMet(String nic) throws Exception {
    assertEquals(List.of(), pointsMissed(nic, NicProfile.of(nic)));
  }

  @Test
  void aProfileWithTwiceTheCacheMissesPoints() throws Exception {
    NicProfile cx5 = NicProfile.of("cx5");
    NicProfile wrong =
        new NicProfile(
            "wrong",
            cx5.hitNs(),
            cx5.missNs(),
            2 * cx5.cacheEntries(),
            cx5.latencyNs(),
            cx5.gigabitsPerSecond());
    assertEquals(List.of(1408, 2816), pointsMissed("cx5", wrong));
  }

  @ParameterizedTest
  @ValueSource(strings = {"cx3", "cib", "cx5", "cx6"})
  void bandwidthDoesNotLimitAReadOfTheSmallestBucket(String nic) {
    NicProfile profile = NicProfile.of(nic);
    assertTrue(profile.transferNs(Bucket.MIN_BYTES) <= profile.hitNs());
  }

  /** By their counts of queue pairs. */
  private static List<Integer> pointsMissed(String curve, NicProfile profile) throws Exception {
    List<String> rows;
    try (InputStream csv = CurvesTest.class.getResourceAsStream("nic-curves.csv")) {
      String text = new String(csv.readAllBytes(), StandardCharsets.UTF_8);
      rows = text.lines().filter(row -> row.startsWith(curve + ",")).toList();
    }
    assertTrue(rows.size() >= 5);
    List<Integer> missed = new ArrayList<>();
    for (String row : rows) {
      String[] cells = row.split(",", -1);
      int links = Integer.parseInt(cells[1]);
      long timeNs = 150_000 * profile.hitNs();
      Plan plan = Models.plan("c", 16, links, 8, timeNs, timeNs, 1);
      double mops = Models.run(new ModelSettings(profile), plan).opsPerSecond() / 1e6;
      if (Math.abs(mops / Double.parseDouble(cells[2]) - 1) > TOLERANCE) {
        missed.add(links);
      }
    }
    return missed;
  }
}
