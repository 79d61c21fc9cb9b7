package io.batonkv.loadgen.tune;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.loadgen.report.Figure;
import io.batonkv.loadgen.report.Trial;
import io.batonkv.loadgen.report.Tuned;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The trials of a tuning that has not ended, from which it goes on after an interruption. A line is
 * fields between tabs, and one that has no end is cut off.
 *
 * <pre>
 *  baton-trials  version  hash of the tuning's description  fabric  kind of figure
 *  ops a second  p99 in us  stopped early  name=value,...  failure
 * </pre>
 */
public final class TrialLog {
  private static final String MAGIC = "baton-trials";
  private static final String VERSION = "1";
  private static final int FIELDS = 5;
  private static final int MAX_BYTES = 4 << 20;

  private final @Nullable Path file;
  private final String fingerprint;
  private final List<Trial> trials = new ArrayList<>();
  private Tuned.@Nullable Ground ground;
  private long length;

  /**
   * Reads the file if it exists.
   *
   * @param file null to keep nothing
   * @param description of all that decides what a trial gives
   */
  public TrialLog(@Nullable Path file, String description) {
    this.file = file;
    byte[] bytes = description.getBytes(UTF_8);
    fingerprint = Long.toHexString(Hash.of(ByteBuffer.wrap(bytes), 0, bytes.length, 0));
    if (file != null && Files.exists(file)) {
      read(UserFiles.read("file of trials", file, MAX_BYTES));
    }
  }

  List<Trial> trials() {
    return List.copyOf(trials);
  }

  /** Null before the first trial. */
  Tuned.@Nullable Ground ground() {
    return ground;
  }

  void begin(Tuned.Ground ground, Trial first) throws IOException {
    this.ground = ground;
    trials.add(first);
    append(
        line(MAGIC, VERSION, fingerprint, ground.fabric(), ground.figure().name()) + line(first));
  }

  void add(Trial trial) throws IOException {
    trials.add(trial);
    append(line(trial));
  }

  /** Call it once the results have been saved, or when there can be none. */
  public void delete() throws IOException {
    if (file != null) {
      Files.deleteIfExists(file);
    }
  }

  UsageException refuse(String why) {
    return new UsageException(
        file + " " + why + ": delete it to start afresh, or give another --out");
  }

  private void read(byte[] bytes) {
    // One character for each byte, so that lengths are offsets.
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    if (!text.startsWith(MAGIC) && !MAGIC.startsWith(text)) {
      throw refuse("is not a file of trials");
    }
    int end = text.lastIndexOf('\n') + 1;
    List<String> lines = new String(bytes, 0, end, UTF_8).lines().toList();
    if (lines.size() < 2) {
      return;
    }
    int number = 0;
    try {
      readHeader(lines.get(0).split("\t", -1));
      for (number = 1; number < lines.size(); number++) {
        trials.add(trialOf(lines.get(number).split("\t", FIELDS)));
      }
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw refuse("is damaged at line " + (number + 1));
    }
    length = end;
  }

  private void readHeader(String[] fields) {
    if (!fields[1].equals(VERSION)) {
      throw refuse("has format " + fields[1] + ", and this version reads " + VERSION);
    }
    if (!fields[2].equals(fingerprint)) {
      throw refuse("has the trials of an interrupted tuning with other flags");
    }
    ground = new Tuned.Ground(fields[3], Figure.valueOf(fields[4]));
  }

  private static Trial trialOf(String[] fields) {
    Map<String, String> settings = new LinkedHashMap<>();
    for (String pair : fields[3].split(",", -1)) {
      if (!pair.isEmpty()) {
        settings.put(pair.substring(0, pair.indexOf('=')), pair.substring(pair.indexOf('=') + 1));
      }
    }
    return new Trial(
        settings,
        figureOf(fields[0]),
        figureOf(fields[1]),
        Boolean.parseBoolean(fields[2]),
        fields[4]);
  }

  private static double figureOf(String text) {
    double figure = Double.parseDouble(text);
    if (!Double.isFinite(figure) || figure < 0) {
      throw new IllegalArgumentException(text);
    }
    return figure;
  }

  private static String line(Trial trial) {
    return line(
        Double.toString(trial.opsPerSecond()),
        Double.toString(trial.p99Micros()),
        Boolean.toString(trial.stoppedEarly()),
        trial.settings().entrySet().stream().map(Object::toString).collect(Collectors.joining(",")),
        Printable.text(trial.failure()));
  }

  private static String line(String... fields) {
    return String.join("\t", fields) + "\n";
  }

  private void append(String text) throws IOException {
    if (file == null) {
      return;
    }
    try (FileChannel channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      channel.truncate(length);
      for (ByteBuffer bytes = UTF_8.encode(text); bytes.hasRemaining(); ) {
        length += channel.write(bytes, length);
      }
      channel.force(false);
    } catch (IOException e) {
      throw new IOException("cannot write " + file + ": " + UserFiles.reason(e), e);
    }
  }
}
