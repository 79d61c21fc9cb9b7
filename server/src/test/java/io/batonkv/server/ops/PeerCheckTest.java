package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PeerCheckTest {
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0 | the link was made, but a small request failed: no answer within 5s",
        "1 | small packets pass, but large ones to the node do not: no answer within 5s",
        "65 | small packets pass, but large ones from the node do not: no answer within 5s",
        "-1 | small and large packets pass both ways"
      })
  void aPathThatStopsIsReportedByItsStep(int requestsThatPass, String text) {
    SeededWire wire = new SeededWire(1);
    wire.expose(Rig.fullRegion(1 << 20));
    SeededWire.End[] link = wire.connect();
    link[0].freeze(requestsThatPass == 0);
    new Channel.Handler() {
      final Channel channel = Channel.serving(wire.loop, link[1], this);
      int requests;

      @Override
      public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
        channel.frame(id, 0);
        link[0].freeze(++requests == requestsThatPass);
        return true;
      }

      @Override
      public void onWritable() {}

      @Override
      public void onClosed(IOException cause) {}
    };
    CompletableFuture<PathTrial.Reached> trial = PathTrial.run(wire.loop, link[0], PATIENCE);
    wire.settle();
    wire.advance(PATIENCE.toNanos());
    wire.settle();

    DoctorFinding finding = PeerCheck.judge("peer", trial.getNow(null));
    assertEquals("peer: " + text, finding.text());
    assertEquals(requestsThatPass >= 0, finding.failed());
  }

  @Test
  void aRunningNodePassesOnlyWithItsSecretAndAFabricThatItLacksFails() throws IOException {
    NodeSettings.Builder settings =
        NodeSettings.builder().port(0).workers(1).fabrics(List.of("tcp"));
    NodeSettings stranger = settings.build();
    NodeSettings member = settings.secret(Secret.of("sixteen bytes ok".getBytes(UTF_8))).build();
    List<String> lines = new ArrayList<>();
    CheckRunner checks =
        new CheckRunner(
            Rig.PATIENCE,
            (subject, found) -> lines.add(found.verdict() + " " + subject + ": " + found.text()));
    try (Node node = Node.start(member)) {
      new PeerCheck(member, node.address(), checks).examine(true);
      new PeerCheck(stranger, node.address(), checks).examine(true);
    }

    assertEquals(3, lines.size(), lines::toString);
    assertTrue(lines.get(0).matches("OK peer tcp: .*large requests are answered"), lines::toString);
    assertTrue(lines.get(1).matches("FAIL peer rdma: .*does not offer rdma.*"), lines::toString);
    assertTrue(lines.get(2).matches("FAIL peer tcp: .*requires a secret.*"), lines::toString);
  }
}
