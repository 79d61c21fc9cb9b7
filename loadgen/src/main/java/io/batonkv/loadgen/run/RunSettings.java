package io.batonkv.loadgen.run;

import io.batonkv.loadgen.engine.Plan;
import io.batonkv.server.NodeSettings;
import io.batonkv.transport.connect.Secret;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A plan, and where and how to carry it out.
 *
 * @param workload the name to report
 * @param nodes empty when the run has a node of its own
 * @param ownNode null when it has not
 * @param emulatedHost whether the machine itself is emulated, which no fabric's timings survive
 */
public record RunSettings(
    String workload,
    Plan plan,
    int threads,
    List<InetSocketAddress> nodes,
    String fabric,
    Secret secret,
    Duration timeout,
    @Nullable NodeSettings ownNode,
    boolean emulatedHost) {}
