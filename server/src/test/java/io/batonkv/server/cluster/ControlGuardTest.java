package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.server.access.Caller;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.transport.connect.Login;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ControlGuardTest {
  @AutoClose final CapturedLog log = new CapturedLog();
  private boolean granted = true;
  private final ControlGuard guard =
      new ControlGuard(
          new Caller(new Login("root", null, "here", false), Rights.ALL, () -> true),
          request ->
              CompletableFuture.completedFuture(
                  new ControlReply(1, 1, true, granted, "", null).encode()));

  @Test
  void everyAcceptedChangeIsLoggedButNotTheRepeatsOfADrain() throws ProtocolException {
    byte[] removeNode = ControlTopic.REMOVE.begin(9).putLong(7).put((byte) 0).array();
    byte[] body = UserChange.retire("app").encode();
    byte[] retire = ControlTopic.CHANGE_USER.begin(body.length).put(body).array();

    for (byte[] request : List.of(removeNode, removeNode, retire, retire)) {
      guard.handle(ByteBuffer.wrap(request)).join();
    }
    granted = false;
    guard.handle(ByteBuffer.wrap(retire)).join();

    assertEquals(
        List.of("remove", "retire", "retire"),
        log.take()
            .lines()
            .filter(line -> line.contains("Audit"))
            .map(line -> line.replaceAll(".*accepted from user root at here: (\\w+).*", "$1"))
            .toList());
  }
}
