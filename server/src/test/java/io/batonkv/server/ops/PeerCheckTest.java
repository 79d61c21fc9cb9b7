package io.batonkv.server.ops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.DatagramChannel;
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
        "-1 | small and large packets pass both ways; the link has no datagrams"
      })
  void aPathThatStopsIsReportedByItsStep(int requestsThatPass, String text) {
    SeededWire wire = new SeededWire(1);
    wire.expose(Rig.fullRegion(1 << 20));
    SeededWire.End[] link = wire.connect();
    answer(wire, link, requestsThatPass);
    CompletableFuture<PathTrial.Reached> trial = PathTrial.run(wire.loop, link[0], PATIENCE);
    wire.settle();
    wire.advance(PATIENCE.toNanos());
    wire.settle();

    DoctorFinding finding = PeerCheck.judge("peer", trial.getNow(null));
    assertEquals("peer: " + text, finding.text());
    assertEquals(requestsThatPass >= 0, finding.failed());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "1 | small and large packets and datagrams pass both ways",
        "60 | small and large packets pass, but datagrams do not: no answer within 5s"
      })
  void aLostDatagramIsSentAgainAndSilenceIsReported(int tenthsLost, String text) {
    SeededWire wire = new SeededWire(1);
    wire.expose(Rig.fullRegion(1 << 20));
    wire.carryDatagrams(0);
    SeededWire.End[] link = wire.connect();
    answer(wire, link, -1);

    CompletableFuture<PathTrial.Reached> trial = PathTrial.run(wire.loop, link[0], PATIENCE);
    for (int tenths = 0; tenths <= tenthsLost + 1; tenths++) {
      link[0].mute = tenths < tenthsLost;
      wire.settle();
      wire.advance(MILLISECONDS.toNanos(100));
    }

    assertEquals("peer: " + text, PeerCheck.judge("peer", trial.getNow(null)).text());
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

  /** Plays the node. After so many requests on the connection, the link stops. */
  private static void answer(SeededWire wire, SeededWire.End[] link, int requestsThatPass) {
    link[0].freeze(requestsThatPass == 0);
    var node =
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

    DatagramChannel datagrams = node.channel.datagrams();
    if (datagrams != null) {
      datagrams.start(
          new DatagramChannel.Handler() {
            @Override
            public void onFrame(long id, ByteBuffer buffer, int offset, int length) {
              datagrams.frame(id, 0);
            }

            @Override
            public void onDatagram(long answered) {}
          });
    }
  }
}
