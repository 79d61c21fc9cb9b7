package io.batonkv.protocol.map;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class NodeAddressesTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "a:", "a:0", "a:65536", "a:1,", "a b:1", "::1", "http://a:1"})
  void badAddressesAreRefused(String list) {
    assertThrows(IllegalArgumentException.class, () -> NodeAddresses.parse(list));
  }

  @Test
  void addressesMayHaveSpacesBracketsOrNoPort() {
    assertEquals(
        List.of("a 1", "::1 2", "b 7400"),
        NodeAddresses.parse(" a:1, [::1]:2 ,b").stream()
            .map(each -> each.getHostString() + " " + each.getPort())
            .toList());
  }
}
