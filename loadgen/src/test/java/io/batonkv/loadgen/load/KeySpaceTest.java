package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KeySpaceTest {
  @Test
  void aKeyCanBeChosenOnlyWhenAllBeforeItAreAcknowledged() {
    KeySpace keys = new KeySpace(10, 8);
    assertEquals(List.of(10L, 11L, 12L), List.of(keys.claim(), keys.claim(), keys.claim()));
    keys.acknowledge(11);
    assertEquals(10, keys.existing());
    keys.acknowledge(10);
    assertEquals(12, keys.existing());
  }

  @Test
  void aFullWindowHandsOutTheKeyThatHoldsItUpAndSurvivesItsSecondAcknowledgement() {
    KeySpace keys = new KeySpace(10, 2);
    assertEquals(List.of(10L, 11L, 10L), List.of(keys.claim(), keys.claim(), keys.claim()));
    keys.acknowledge(10);
    keys.acknowledge(keys.claim());
    keys.acknowledge(10);
    keys.acknowledge(11);
    assertEquals(13, keys.existing());
  }

  @Test
  void racingInsertersLeaveNoGap() {
    KeySpace keys = new KeySpace(1, KeySpace.INSERT_WINDOW);
    IntStream.range(0, 200_000).parallel().forEach(i -> keys.acknowledge(keys.claim()));
    assertEquals(200_001, keys.existing());
  }
}
