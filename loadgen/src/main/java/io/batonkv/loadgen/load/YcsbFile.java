package io.batonkv.loadgen.load;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.PropertiesFile;
import io.batonkv.server.config.Property;
import io.batonkv.server.config.Spelling;
import io.batonkv.server.config.UsageException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the property file of a YCSB core workload. A key that would make YCSB send another load
 * than this generator can is refused, so that the two are never compared by mistake.
 */
final class YcsbFile {
  private static final List<String> PROPORTIONS =
      List.of(
          "readproportion",
          "updateproportion",
          "insertproportion",
          "readmodifywriteproportion",
          "scanproportion");
  private static final List<String> READ =
      words(
          String.join(" ", PROPORTIONS)
              + " maxscanlength recordcount requestdistribution fieldcount fieldlength"
              + " fieldlengthdistribution operationcount maxexecutiontime target workload"
              + " insertstart");

  /** About fields, tables, YCSB's own threads and reports, or a choice that is refused anyway. */
  private static final List<String> IGNORED =
      words(
          "readallfields readallfieldsbyname writeallfields fieldnameprefix minfieldlength"
              + " fieldlengthhistogram table db columnfamily insertorder insertcount zeropadding"
              + " dataintegrity minscanlength maxscanrate scanlengthdistribution"
              + " hotspotdatafraction hotspotopnfraction threadcount dotransactions status label"
              + " measurementtype exporter exportfile reportlatencyforeacherror"
              + " latencytrackederrors core_workload_insertion_retry_limit"
              + " core_workload_insertion_retry_interval");

  /** An unknown key is taken for a misspelt known one if at most one letter in so many differs. */
  private static final int LETTERS_PER_SLIP = 3;

  private static final Pattern DECIMAL =
      Pattern.compile("\\+?(\\d{1,9}(\\.\\d*)?|\\.\\d+)([eE][+-]?\\d{1,2})?");

  private final Path file;
  private final Map<String, Property> settings;

  private YcsbFile(Path file) {
    this.file = file;
    this.settings = PropertiesFile.read("workload file", file);
  }

  static Workload read(Path file) {
    return new YcsbFile(file).workload();
  }

  private Workload workload() {
    List<String> ignored = ignoredKeys();
    if (ignored.size() == settings.size()) {
      throw new UsageException(
          file + " describes no workload: expected keys such as readproportion and recordcount");
    }
    refuseOtherLoads();
    Property distribution = settings.get("requestdistribution");
    Long keys = limit("recordcount", Keys.MAX_LOADED);
    Long seconds = limit("maxexecutiontime", 100_000_000);
    return new Workload(
        file.toString(),
        mix(),
        distribution == null ? Distribution.UNIFORM : distribution.as(Distribution::parse),
        keys == null ? null : keys.intValue(),
        valueBytes(),
        limit("operationcount", Long.MAX_VALUE),
        seconds == null ? null : Duration.ofSeconds(seconds),
        limit("target", Workload.MAX_RATE),
        ignored);
  }

  private List<String> ignoredKeys() {
    List<String> ignored = new ArrayList<>();
    for (Property property : settings.values()) {
      String key = property.key();
      if (READ.contains(key)) {
        continue;
      }
      // YCSB passes over a key that it does not know, and its bindings and forks add their own.
      String meant = Spelling.nearest(key, READ);
      if (!IGNORED.contains(key)
          && Spelling.edits(key, meant) <= meant.length() / LETTERS_PER_SLIP) {
        throw property.refuse("unknown key '" + key + "'; the nearest is " + meant);
      }
      // A secret in base64 reads as a key with no value, and these names are printed.
      ignored.add(property.value().matches("=*") ? property.origin() : key);
    }
    return List.copyOf(ignored);
  }

  private void refuseOtherLoads() {
    if (proportion("scanproportion", 0) > 0) {
      require("scanlengthdistribution", "uniform", "all lengths are equally likely: use uniform");
      require("minscanlength", "0*1", "the shortest range has one entry: remove it");
    }
    require("fieldlengthdistribution", "constant", "all values have one size: use constant");
    require("insertstart", "0+", "keys are numbered from 0: remove it");
    require("workload", "(.*\\.)?coreworkload", "only YCSB's CoreWorkload can be run");
  }

  private void require(String key, String pattern, String why) {
    Property property = settings.get(key);
    if (property != null && !property.value().toLowerCase(Locale.ROOT).matches(pattern)) {
      throw property.refuse(key + " is '" + property.value() + "', but " + why);
    }
  }

  private Mix mix() {
    double given = PROPORTIONS.stream().mapToDouble(key -> proportion(key, 0)).sum();
    // YCSB's defaults apply only if the file's own shares add up to less than 1.
    boolean whole = given > 1 - 1e-9;
    double read = proportion("readproportion", whole ? 0 : 0.95);
    double update = proportion("updateproportion", whole ? 0 : 0.05);
    if (given + read + update == 0) {
      throw new UsageException(file + ": every proportion is 0: raise at least one");
    }
    double range = proportion("scanproportion", 0);
    return new Mix(
        read,
        update,
        proportion("insertproportion", 0),
        proportion("readmodifywriteproportion", 0),
        0,
        range,
        range > 0 ? longestRange() : 0);
  }

  private int longestRange() {
    Property property = settings.get("maxscanlength");
    return property == null ? 1000 : property.as(new Counts()::convert);
  }

  private double proportion(String key, double otherwise) {
    Property property = settings.get(key);
    return property == null ? otherwise : property.as(YcsbFile::parseProportion);
  }

  private static double parseProportion(String text) {
    if (!DECIMAL.matcher(text).matches()) {
      throw new UsageException("'" + text + "' is not a proportion: write one such as 0.95");
    }
    return Double.parseDouble(text);
  }

  private int valueBytes() {
    long fields = count("fieldcount", 10, Limits.MAX_VALUE_BYTES);
    long length = count("fieldlength", 100, Limits.MAX_VALUE_BYTES);
    if (fields * length > Limits.MAX_VALUE_BYTES) {
      throw new UsageException(
          String.format(
              Locale.ROOT,
              "%s: fieldcount %d x fieldlength %d is over the largest value, 16 MiB",
              file,
              fields,
              length));
    }
    return (int) (fields * length);
  }

  /** In YCSB a limit of 0 means none. */
  private @Nullable Long limit(String key, long max) {
    long limit = count(key, 0, max);
    return limit == 0 ? null : limit;
  }

  private long count(String key, long otherwise, long max) {
    Property property = settings.get(key);
    return property == null ? otherwise : property.as(text -> Counts.parse(text, 0, max));
  }

  private static List<String> words(String words) {
    return List.of(words.split(" ", -1));
  }
}
