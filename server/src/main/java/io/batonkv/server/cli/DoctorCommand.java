package io.batonkv.server.cli;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.config.Printable;
import io.batonkv.server.ops.Doctor;
import io.batonkv.server.ops.DoctorFinding;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "doctor",
    description = {
      "Check that this host can run a node, and say how to mend what is wrong.",
      "Run it as the node's user, with the node's flags or --config. It may run beside the node."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class DoctorCommand implements Callable<Integer> {
  private static final String LINE = "%-4s  %-20s  %s%n";

  @Spec private CommandSpec spec;

  @Option(
      names = "--peer",
      paramLabel = "HOST:PORT,...",
      converter = LinkFlags.Nodes.class,
      description =
          "Also test the paths to these running nodes, with small and large packets. It only reads.")
  private @Nullable String peers;

  @Override
  public Integer call() {
    Doctor.Diagnosis diagnosis =
        new Doctor(ServerFlags.settings(spec), this::print)
            .examine(peers == null ? List.of() : NodeAddresses.parse(peers));
    int failures = diagnosis.failures();
    PrintWriter out = spec.commandLine().getOut();
    if (failures == 0) {
      out.printf("%nAll checks passed.%n");
      return ExitStatus.DONE;
    }
    out.printf(
        "%n%d %s failed.%s%n",
        failures,
        failures == 1 ? "check" : "checks",
        peers == null ? stillWorking(diagnosis.working()) : "");
    return ExitStatus.NEGATIVE;
  }

  private static String stillWorking(List<String> fabrics) {
    return switch (fabrics.size()) {
      case 1 -> " " + fabrics.get(0) + " still works.";
      case 2 -> " " + String.join(" and ", fabrics) + " still work.";
      default -> "";
    };
  }

  private void print(String subject, DoctorFinding finding) {
    PrintWriter out = spec.commandLine().getOut();
    String verdict = finding.verdict().name();
    out.printf(
        LINE,
        finding.fix().isEmpty() ? verdict.toLowerCase(Locale.ROOT) : verdict,
        subject,
        Printable.text(finding.text()));
    if (!finding.fix().isEmpty()) {
      out.printf(LINE, "", "", "Fix: " + finding.fix());
    }
  }
}
