package io.batonkv.transport.connect;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.transport.link.Rig;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

class DialSettingsTest {
  @Test
  void rdmaAddressesAreAListWithNoGaps() {
    assertEquals(
        "[/192.0.2.1, /198.51.100.1]",
        DialSettings.parseRdmaAddresses("192.0.2.1, 198.51.100.1").toString());
    for (String bad : List.of("", "192.0.2.1,")) {
      assertEquals(
          "an RDMA address is empty; write IP,IP",
          assertThrows(IllegalArgumentException.class, () -> DialSettings.parseRdmaAddresses(bad))
              .getMessage());
    }
  }

  @Test
  void anAddressWithNoDeviceIsRefusedOnlyWhereRdmaMayBeUsed() {
    assertThrows(IllegalArgumentException.class, fromLoopback("auto")::checked);
    assertThrows(IllegalArgumentException.class, fromLoopback("rdma")::checked);
    assertEquals(fromLoopback("tcp"), fromLoopback("tcp").checked());
  }

  private static DialSettings fromLoopback(String fabric) {
    return new DialSettings(
        fabric, Credentials.NONE, Rig.PATIENCE, 1, List.of(InetAddress.getLoopbackAddress()));
  }
}
