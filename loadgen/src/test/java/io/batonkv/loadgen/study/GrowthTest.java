package io.batonkv.loadgen.study;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.loadgen.model.NicProfile;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class GrowthTest {
  @Test
  void eightNodesServeNearlyEightTimesTheGetsOfASaturatedOne() throws IOException {
    NicProfile nic = NicProfile.of("cx5");
    Growth growth = new Growth(nic, 10_000, 4, 64, 1_000, 8_000);
    double one = growth.on(1).opsPerSecond();
    double eight = growth.on(8).opsPerSecond();

    assertTrue(one > 0.95 * 1e9 / (double) nic.hitNs(), one + " on one node");
    assertTrue(eight > 0.85 * 8 * one, eight + " against " + one);
  }
}
