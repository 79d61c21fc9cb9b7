package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.engine.NativeStub;
import io.batonkv.server.serve.NumaPlan.Verdict;
import io.batonkv.transport.rdma.DeviceInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class NumaPlanTest {
  @TempDir Path root;

  @BeforeEach
  void makeTwoSockets() throws IOException {
    write("sys/devices/system/node/online", "0-1");
    write("sys/devices/system/node/node1/cpulist", "4-7,12-14,15");
    write("sys/devices/system/cpu/online", "0-15");
    allow("0-15");
  }

  @Test
  void aNodeMovesToTheNumaNodeOfAllItsNics() throws IOException {
    NumaPlan plan = assertPlan(Verdict.MOVE, "mlx5_0 is on NUMA node 1, mlx5_1 is on", 4, 1, 1);

    assertEquals("{4, 5, 6, 7, 12, 13, 14, 15}", plan.processors().toString());
  }

  @Test
  void itStaysWhereAMoveCouldHarmOrCannotHelp() throws IOException {
    assertPlan(Verdict.STAY_FAR, "8 processors are too few for 5 workers", 5, 1);
    assertPlan(Verdict.STAY_FAR, "--rdma-addresses can keep it to one", 1, 0, 1);
    assertPlan(Verdict.STAY_NEAR, "mlx5_0 reports no NUMA node", 1, DeviceInfo.NO_NUMA_NODE);
    write("sys/devices/system/node/node1/cpulist", "");
    assertPlan(Verdict.STAY_FAR, "0 processors are too few", 1, 1);
    write("sys/devices/system/node/online", "0");
    assertPlan(Verdict.STAY_NEAR, "one NUMA node", 1, 0);
  }

  @Test
  void itKeepsTheProcessorsThatItWasGiven() throws IOException {
    allow("0-7");
    assertPlan(Verdict.STAY_FAR, "keeps it", 1, 1);
    allow("4-5");
    assertPlan(Verdict.STAY_NEAR, "already confined", 1, 1);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void threadsThatAreMadeMeanwhileStayMovedAndTheirMakerReturns() throws Exception {
    NativeStub.load();
    Path real = Path.of("/");
    BitSet all = NumaPlan.allowedProcessors(real);
    BitSet one = new BitSet();
    one.set(all.nextSetBit(0));
    FutureTask<BitSet> worker = new FutureTask<>(() -> NumaPlan.allowedProcessors(real));
    try (NumaPlacement placement = new NumaPlacement()) {
      placement.moveTo(one);
      new Thread(worker).start();
    }

    assertEquals(one, worker.get());
    assertEquals(all, NumaPlan.allowedProcessors(real));
  }

  private NumaPlan assertPlan(Verdict verdict, String words, int workers, int... numaNodes)
      throws IOException {
    List<DeviceInfo> devices =
        IntStream.range(0, numaNodes.length)
            .mapToObj(i -> new DeviceInfo("mlx5_" + i, false, false, numaNodes[i]))
            .toList();
    NumaPlan plan = NumaPlan.of(root, devices, workers);
    assertEquals(verdict, plan.verdict(), plan.text());
    assertTrue(plan.text().contains(words), plan.text());
    return plan;
  }

  private void allow(String list) throws IOException {
    write("proc/thread-self/status", "Name:\tjava\nCpus_allowed_list:\t" + list + "\nMems: 1");
  }

  private void write(String file, String line) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), line + "\n");
  }
}
