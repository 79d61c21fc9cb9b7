package io.batonkv.loadgen.model;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.batonkv.loadgen.bench.ClientSettings;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.config.ClientSecurity;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.tls.TlsMode;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Small models and plans for tests. */
final class Models {
  /** These tests are of the model, so they do not wait for the scheduler's search. */
  private static final ScheduleSettings PINNED =
      new ScheduleSettings(ScheduleSettings.Policy.AUTO, ScheduleSettings.DEFAULT_MAX_WAIT, 32);

  private Models() {}

  static ScriptedModel of(ModelSettings settings, Plan plan) throws IOException {
    return new ScriptedModel(settings, node(plan, Schedule.OFF), plan.seed());
  }

  private static NodeSettings node(Plan plan, Schedule schedule) {
    return NodeSizing.fittedTo(plan)
        .schedule(schedule == Schedule.AUTO ? PINNED : ScheduleSettings.OFF)
        .build();
  }

  /** A closed loop over a few keys, checked, with times in nanoseconds. */
  static Plan plan(
      String workload,
      int valueBytes,
      int clients,
      int depth,
      long warmupNs,
      long durationNs,
      long seed) {
    return new Plan(
        Workload.of(workload).mix(),
        Distribution.ZIPFIAN,
        100,
        valueBytes,
        clients,
        depth,
        warmupNs,
        durationNs,
        Plan.UNLIMITED,
        Plan.CLOSED_LOOP,
        Plan.Arrivals.POISSON,
        0,
        true,
        seed);
  }

  static Result run(ModelSettings settings, Plan plan) throws Exception {
    return run(settings, plan, Schedule.OFF);
  }

  static Result run(ModelSettings settings, Plan plan, Schedule schedule) throws Exception {
    RunSettings run =
        new RunSettings(
            "test",
            plan,
            schedule,
            1,
            List.of(),
            Model.FABRIC,
            Credentials.NONE,
            Duration.ofSeconds(5),
            node(plan, schedule),
            settings,
            RunSettings.NO_REPLAY,
            false,
            new ClientSettings(
                null,
                false,
                new ClientSecurity(Optional.empty(), TlsMode.AUTO, Optional.empty()),
                true,
                List.of()));
    Result result = Run.execute(run, new PrintWriter(new StringWriter()));
    assertFalse(result.faults().any(), result.faults()::toString);
    return result;
  }
}
