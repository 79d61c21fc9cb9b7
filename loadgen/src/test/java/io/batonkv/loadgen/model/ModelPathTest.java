package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.model.ModelSettings.Noise;
import io.batonkv.transport.link.DatagramPath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModelPathTest {
  private static final long MS = 1_000_000;
  private static final NicProfile CX3 = NicProfile.of("cx3");
  private static final Noise NONE = new Noise(0, 0, 0, 0, MS);

  private final List<Integer> arrived = new ArrayList<>();
  private long lastArrivalNs;

  @ParameterizedTest
  @CsvSource({"2, 125", "1.25, 78"})
  void datagramsOfManyLinksTakeOneCacheEntryForEachWorker(double rpcCost, long eachNs)
      throws IOException {
    try (ScriptedModel model = model(new ModelSettings(CX3, 0, 1, 4, rpcCost, 1, NONE))) {
      List<Nic> nics = Nic.forEachRail(model.network, model.settings);
      List<ModelHost> workers = Stream.generate(() -> worker(model, nics)).limit(4).toList();
      List<ModelLink> links =
          IntStream.range(0, 1000).mapToObj(i -> link(model, workers.get(i % 4))).toList();
      links.forEach(link -> send(link.datagrams(), 0));
      model.runUntil(MS);

      assertEquals(1000, arrived.size());
      assertEquals(4, nics.get(0).misses());
      assertEquals(1001 * eachNs + 5 * CX3.missNs() + CX3.latencyNs(), lastArrivalNs);
      assertArrayEquals(links.get(0).path().key(), links.get(0).otherEnd().path().key());
      assertFalse(Arrays.equals(links.get(0).path().key(), links.get(1).path().key()));
    }
  }

  @Test
  void aWorkerPaysForEachDatagramAndItsHash() throws IOException {
    try (ScriptedModel model = model(new ModelSettings(CX3, 300, 1, 1, 2, 1, NONE))) {
      ModelLink link = link(model, worker(model, Nic.forEachRail(model.network, model.settings)));
      DatagramPath atNode = link.otherEnd().datagrams();
      atNode.start((buffer, offset, length) -> send(atNode, buffer.getInt(offset) + 1));
      link.datagrams().start((buffer, offset, length) -> arrived.add(buffer.getInt(offset)));
      send(link.datagrams(), 7);
      model.runUntil(MS);

      assertEquals(List.of(8), arrived);
      assertEquals(300 + 2 * (16 + 55), atNode.portBusyNs());
    }
  }

  @Test
  void theWireLosesItsShareAndReorders() throws IOException {
    Noise noise = new Noise(0.1, 500, 0, 0, MS);
    try (ScriptedModel model = model(new ModelSettings(CX3, 0, 1, 1, 2, 1, noise))) {
      ModelLink link = link(model, worker(model, Nic.forEachRail(model.network, model.settings)));
      for (int i = 0; i < 5000; i++) {
        send(link.datagrams(), i);
      }
      model.runUntil(MS);

      assertEquals(4500, arrived.size(), 100);
      assertNotEquals(arrived.stream().sorted().toList(), arrived);
    }
  }

  private static ScriptedModel model(ModelSettings settings) throws IOException {
    return new ScriptedModel(
        settings, NodeSizing.fittedTo(Models.plan("c", 16, 1, 1, 0, MS, 1)).build(), 1);
  }

  private static ModelHost worker(Model model, List<Nic> nics) {
    Cpu cpu =
        new Cpu(
            model.network, model.settings.nodeCpuNs(), model.network.pauses(0), () -> 0, () -> 0);
    return new ModelHost("node", nics, model.portsOn(nics), cpu, null);
  }

  /** A bare link from a new client. The datagrams that it sends are recorded as they arrive. */
  private ModelLink link(ScriptedModel model, ModelHost worker) {
    ModelLink link = new ModelLink(model.network, 0, model.addHost(), worker);

    link.otherEnd()
        .datagrams()
        .start(
            (buffer, offset, length) -> {
              arrived.add(buffer.getInt(offset));
              lastArrivalNs = model.nowNs();
            });
    return link;
  }

  private static void send(DatagramPath path, int number) {
    path.claim(100).putInt(0, number);
    path.send();
  }
}
