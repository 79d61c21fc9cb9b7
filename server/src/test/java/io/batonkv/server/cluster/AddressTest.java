package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The address that a node gives its cluster. Nothing here is bound, dialled or looked up. */
final class AddressTest {
  @ParameterizedTest
  @CsvSource({
    "127.0.0.2, , 127.0.0.2:7410",
    "::1, , [0:0:0:0:0:0:0:1]:7410",
    "0.0.0.0, , guess:7410",
    "::, , guess:7410",
    "0.0.0.0, ' node-b ', node-b:7410",
    "127.0.0.2, node-b:9000, node-b:9000",
    "::, ::1, [::1]:7410",
    "::, [::1], [::1]:7410",
    "::, [::1]:9000, [::1]:9000",
    "::, fe80::1%eth0, [fe80::1]:7410",
    "0.0.0.0, 0.0.0.0, guess:7410",
    "::, [::]:9000, guess:9000",
    "127.0.0.2, 0.0.0.0, 127.0.0.2:7410"
  })
  void isWhatIsAdvertisedOrElseBoundButNeverAWildcard(
      String bind, String advertise, String expected) {
    assertEquals(
        expected,
        new ClusterSettings(List.of(), advertise, "", 3, 1)
            .addressOf(new InetSocketAddress(bind, 7410), () -> "guess"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a:0", "a:65536", "a:b", "a,b", "a b", "http://a"})
  void aMalformedOneIsRefusedByItsFlag(String advertise) {
    String why =
        assertThrows(
                IllegalArgumentException.class,
                () -> new ClusterSettings(List.of(), advertise, "", 3, 1))
            .getMessage();
    assertTrue(why.startsWith("--advertise is '" + advertise + "'"), why);
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.2", "node-b"})
  void aReturningNodeKeepsTheHostThatItHad(String host) {
    Member self =
        new Member(1, host + ":7410", "", 1, 1, 1, 0, Member.State.UP, false, true, false);
    assertEquals(host, Addresses.ownHostIn(ClusterMap.ofOne(1, self, 1, 1), self.id()));
  }
}
