package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class AdminClientTest {
  @Test
  void givesUpWhenOnlyANodeOfAnotherClusterAnswers() throws Exception {
    NodeSettings.Builder settings =
        NodeSettings.builder().port(0).fabrics(List.of("tcp")).lease(Duration.ofMillis(10));
    Node first = Node.start(settings.build());
    try (first;
        AdminClient admin =
            new AdminClient(List.of(first.address()), Credentials.NONE, Duration.ofSeconds(3))) {
      Rig.eventually("a first answer", () -> isAnswered(admin));
      long id = admin.status().leader();
      first.close();
      Node second = Node.start(settings.port(first.port()).build());
      try (second) {
        String message =
            assertThrows(IOException.class, () -> admin.remove(id, false)).getMessage();
        assertTrue(message.contains("is in cluster"), message);
      }
    }
  }

  /** Until some node has answered, there is one dial, with a third of the time-out. */
  private static boolean isAnswered(AdminClient admin) {
    try {
      admin.status();
      return true;
    } catch (IOException late) {
      return false;
    }
  }
}
