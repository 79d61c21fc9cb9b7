package io.batonkv.loadgen.ycsb;

import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.OptionalLong;
import site.ycsb.measurements.exporter.MeasurementsExporter;
import site.ycsb.measurements.exporter.TextMeasurementsExporter;

/**
 * Passes YCSB's report to the exporter that the user chose, and counts the failures in it. YCSB
 * makes an exporter by reflection, so what goes in and comes out is static.
 */
public final class CountingExporter implements MeasurementsExporter {
  private static volatile Class<? extends MeasurementsExporter> chosen =
      TextMeasurementsExporter.class;
  private static volatile OptionalLong reported = OptionalLong.empty();

  private final MeasurementsExporter next;
  private long failures;

  public CountingExporter(OutputStream out) throws ReflectiveOperationException {
    next = chosen.getConstructor(OutputStream.class).newInstance(out);
  }

  static void passTo(String exporter) {
    try {
      chosen = Class.forName(exporter).asSubclass(MeasurementsExporter.class);
    } catch (ClassNotFoundException | ClassCastException e) {
      throw new UsageException("exporter: '" + exporter + "' is not one of YCSB's exporters");
    }
  }

  /** Empty until a report is complete. */
  static OptionalLong failures() {
    return reported;
  }

  @Override
  public void write(String metric, String measurement, int value) throws IOException {
    count(measurement, value);
    next.write(metric, measurement, value);
  }

  @Override
  public void write(String metric, String measurement, long value) throws IOException {
    count(measurement, value);
    next.write(metric, measurement, value);
  }

  @Override
  public void write(String metric, String measurement, double value) throws IOException {
    next.write(metric, measurement, value);
  }

  @Override
  public void close() throws IOException {
    next.close();
    reported = OptionalLong.of(failures);
  }

  private void count(String measurement, long value) {
    if (measurement.startsWith("Return=") && !measurement.equals("Return=OK")) {
      failures += value;
    }
  }
}
