package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.protocol.wire.Stripe;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RailAdviceTest {
  private static final int ANY = -1;

  private int up = 0b111;
  private final Rails rails = new Rails(3, () -> up, ScheduleSettings.AUTO, Stripe.DEFAULT_BYTES);

  @Test
  void aLinkThatIsAloneOnItsRailStaysHoweverHeavy() {
    assertEquals(0, settle(rails.open(0), 0, 1_000_000, ANY));
  }

  @Test
  void aLinkMovesOnlyToARailThatIsUpAndThatItsClientAccepts() {
    settle(rails.open(0), 0, 10, 0);
    up = 0b101;
    Rails.Account account = rails.open(0);
    assertEquals(0, settle(account, 0, 10, 0b011));
    assertEquals(2, settle(account, 0, 10, ANY));
    assertEquals(10, rails.all().get(2).demand(0));

    assertEquals(0, settle(account, 0, 10, 0b011), "its client could not get there");
    assertEquals(20, rails.all().get(0).demand(0));
  }

  @Test
  void demandIsForgottenWhenALinkClosesOrFallsSilent() {
    Rails.Account closing = rails.open(1);
    settle(closing, 0, 5, 0);
    settle(rails.open(1), 0, 7, 0);
    assertEquals(12, rails.all().get(1).demand(Rails.PERIOD_NS));
    closing.close();
    assertEquals(7, rails.all().get(1).demand(Rails.PERIOD_NS));
    assertEquals(0, rails.all().get(1).demand(2 * Rails.PERIOD_NS));
  }

  @Test
  void linksOfAnyWeightsComeToRestEvenThoughTheirDemandWavers() {
    for (int seed = 0; seed < 50; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      long startNs = 10 * Rails.PERIOD_NS * seed;
      int[] weights = random.ints(2 + seed, 100, 1000).toArray();
      int[] places = new int[weights.length];
      Rails.Account[] accounts = new Rails.Account[weights.length];
      Arrays.setAll(accounts, i -> rails.open(0));
      int lateMoves = 0;
      for (int round = 0; round < 200; round++) {
        for (int i = 0; i < weights.length; i++) {
          int demand = (int) (weights[i] * random.nextDouble(0.97, 1.03));
          int rail = report(accounts[i], startNs + round * 1_000_000L, demand, ANY);
          if (rail != places[i]) {
            accounts[i].close();
            accounts[i] = rails.open(rail);
            report(accounts[i], startNs + round * 1_000_000L, demand, 0);
            places[i] = rail;
            lateMoves += round >= 100 ? 1 : 0;
          }
        }
      }
      assertTrue(lateMoves <= 1, "seed " + seed + ": " + lateMoves);
      LongSummaryStatistics demands =
          rails.all().stream().mapToLong(rail -> rail.demand(startNs)).summaryStatistics();
      assertTrue(demands.getMin() >= 0.85 * (double) demands.getMax() - 1000, "seed " + seed);
    }
  }

  private static int settle(Rails.Account account, long nowNs, int demand, int acceptable) {
    for (int i = 1; i < Rails.REPORTS_TO_MOVE; i++) {
      report(account, nowNs, demand, acceptable);
    }
    return report(account, nowNs, demand, acceptable);
  }

  private static int report(Rails.Account account, long nowNs, int demand, int acceptable) {
    ByteBuffer advice = ByteBuffer.allocate(RailAdvice.BYTES);
    account.advise(nowNs, RailAdvice.report(demand, acceptable), advice, 0);
    return RailAdvice.rail(advice, 0);
  }
}
