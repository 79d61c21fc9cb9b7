package io.batonkv.loadgen.load;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.StringJoiner;
import java.util.random.RandomGenerator;

/**
 * The share of each operation. Any weights may be given; they are scaled to add up to 1.
 *
 * @param longestRange a range asks for 1 to so many entries, each length as often
 */
public record Mix(
    double read,
    double update,
    double insert,
    double readModifyWrite,
    double transfer,
    double range,
    int longestRange) {
  static final Mix TRANSFERS = new Mix(0, 0, 0, 0, 1, 0, 0);

  public Mix {
    double total = read + update + insert + readModifyWrite + transfer + range;
    if (!(total > 0) || Double.isInfinite(total)) {
      throw new IllegalArgumentException("the weights of a mix add up to " + total);
    }
    read /= total;
    update /= total;
    insert /= total;
    readModifyWrite /= total;
    transfer /= total;
    range /= total;
  }

  public Mix(double read, double update, double insert, double readModifyWrite) {
    this(read, update, insert, readModifyWrite, 0, 0, 0);
  }

  public boolean hasRanges() {
    return range > 0;
  }

  int nextRangeLength(RandomGenerator random) {
    return 1 + random.nextInt(longestRange);
  }

  public boolean hasTransfers() {
    return transfer > 0;
  }

  public OperationKind next(RandomGenerator random) {
    double draw = random.nextDouble();
    if (draw >= 1 - transfer) {
      return OperationKind.TRANSFER;
    }
    if (draw >= 1 - transfer - range) {
      return OperationKind.RANGE;
    }
    if (draw < update) {
      return OperationKind.UPDATE;
    }
    if (draw < update + insert) {
      return OperationKind.INSERT;
    }
    return draw < update + insert + readModifyWrite
        ? OperationKind.READ_MODIFY_WRITE
        : OperationKind.READ;
  }

  /** Such as "95% read, 5% update". */
  public String describe() {
    StringJoiner parts = new StringJoiner(", ");
    describe(parts, read, "read");
    describe(parts, range, "range");
    describe(parts, update, "update");
    describe(parts, insert, "insert");
    describe(parts, readModifyWrite, "read-modify-write");
    describe(parts, transfer, "transfer");
    return parts.toString();
  }

  private static void describe(StringJoiner parts, double share, String name) {
    if (share > 0) {
      BigDecimal percent = BigDecimal.valueOf(share * 100).round(new MathContext(4));
      parts.add(percent.stripTrailingZeros().toPlainString() + "% " + name);
    }
  }
}
