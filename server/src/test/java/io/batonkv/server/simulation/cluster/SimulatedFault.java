package io.batonkv.server.simulation.cluster;

import io.batonkv.server.config.Spelling;
import java.util.List;
import java.util.stream.Stream;

/**
 * The kinds of fault. {@code -Dbaton.faults=hung-disk,crash} limits a run to those that it names.
 */
enum SimulatedFault {
  /** Control calls are often lost or very late. */
  STORM,
  ELECTION,
  STALL_LINKS,
  CUT_LINKS,
  ISOLATE,
  /** All that goes to one machine is lost, or all that comes from it. */
  ONE_WAY,
  /** Nobody can call one machine, though its own calls are answered. */
  BLOCK_CALLS,
  SPLIT,
  BLOCK_PAIR,
  /** Two sides lose each other, while one machine still reaches both. */
  PARTIAL,
  STRAND_WRITES,
  /** A primary commits without one of its backups, and then loses power. */
  LEAVE_BEHIND,
  PAUSE,
  PAUSE_THREAD,
  CRASH,
  POWER_LOSS,
  BLACKOUT,
  FULL_DISK,
  SLOW_DISK,
  HUNG_DISK,
  WIPE,
  OLD_DIRECTORY,
  WRONG_CLOCK,
  PLANNED_STOP,
  JOIN,
  REMOVE,
  /** An operator asks for another number of copies. */
  REPLICAS,
  /** A few of the others at one instant, often on one machine. */
  SEVERAL;

  /** Empty unless the run was limited. */
  static final List<SimulatedFault> NAMED =
      Stream.of(System.getProperty("baton.faults", "").split(",", -1))
          .filter(name -> !name.isEmpty())
          .map(name -> Spelling.choose(name, List.of(values())))
          .toList();

  /** Those from which each seed draws its own few. */
  static List<SimulatedFault> chosen() {
    return NAMED.isEmpty() ? List.of(values()) : NAMED;
  }

  /** Those that {@link #SEVERAL} is made of. If it is named alone, they are all the others. */
  static List<SimulatedFault> singles() {
    List<SimulatedFault> all = NAMED.equals(List.of(SEVERAL)) ? List.of(values()) : chosen();
    return all.stream().filter(fault -> fault != SEVERAL).toList();
  }
}
