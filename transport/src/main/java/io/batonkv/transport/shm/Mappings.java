package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_ONLY;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.transport.fabric.RegionMemory;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a client's process has mapped. Only the garbage collector unmaps, so no thread can be caught
 * loading from a page that has gone. But it does not know what a mapping costs, so when very many
 * are waiting for it, it is asked to run.
 */
final class Mappings {
  /** An eighth of Linux's usual vm.max_map_count. */
  private static final int MAX_ABANDONED_RINGS = 8192;

  private static final long MAX_DEAD_REGION_BYTES = 1L << 30;

  // Both guarded by the class.
  private static final Map<Offer, WeakReference<RegionMemory>> REGIONS = new HashMap<>();
  private static final List<WeakReference<ByteBuffer>> ABANDONED = new ArrayList<>();

  private interface Mapper<T> {
    T map(FileChannel channel) throws IOException;
  }

  private Mappings() {}

  /** The process's one mapping of a region. */
  static synchronized RegionMemory region(Offer offer) throws IOException {
    WeakReference<RegionMemory> known = REGIONS.get(offer);
    RegionMemory region = known == null ? null : known.get();
    if (region == null) {
      long bytes = offer.regionBytes();
      region = map(offer.region(), bytes, file -> RegionMemory.map(file, READ_ONLY, bytes), READ);
      collectDeadRegions();
      REGIONS.put(offer, new WeakReference<>(region));
    }
    return region;
  }

  static ByteBuffer rings(Path path) throws IOException {
    return map(path, RingFile.BYTES, file -> file.map(READ_WRITE, 0, RingFile.BYTES), READ, WRITE)
        .order(LITTLE_ENDIAN);
  }

  static synchronized void abandon(ByteBuffer rings) {
    ABANDONED.add(new WeakReference<>(rings));
    if (ABANDONED.size() == MAX_ABANDONED_RINGS) {
      ABANDONED.removeIf(each -> each.refersTo(null));
      if (ABANDONED.size() > MAX_ABANDONED_RINGS / 2) {
        ABANDONED.clear();
        System.gc();
      }
    }
  }

  private static void collectDeadRegions() {
    REGIONS.values().removeIf(each -> each.refersTo(null));
    List<Offer> dead =
        REGIONS.keySet().stream().filter(each -> !Files.exists(each.region())).toList();
    if (dead.stream().mapToLong(Offer::regionBytes).sum() >= MAX_DEAD_REGION_BYTES) {
      dead.forEach(REGIONS::remove);
      System.gc();
    }
  }

  private static <T> T map(Path path, long bytes, Mapper<T> mapper, OpenOption... access)
      throws IOException {
    // The loop may be on a caller's thread, whose interrupt would close the channel.
    boolean interrupted = Thread.interrupted();
    try {
      // To open a pipe would block, and to load from beyond a file's end is a SIGBUS.
      BasicFileAttributes file =
          Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
      if (!file.isRegularFile() || file.size() != bytes) {
        throw new IOException("one is not a plain file of " + bytes + " bytes");
      }
      Set<OpenOption> options = new HashSet<>(List.of(access));
      options.add(NOFOLLOW_LINKS);
      try (FileChannel channel = FileChannel.open(path, options)) {
        return mapper.map(channel);
      }
    } catch (ClosedByInterruptException e) {
      return map(path, bytes, mapper, access);
    } catch (NoSuchFileException e) {
      throw new IOException(
          "the node is on another host, or this process does not share its " + placeOf(path));
    } catch (IOException e) {
      throw new IOException(
          "cannot map the node's files in " + placeOf(path) + ": " + Names.withheldFrom(e));
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static Path placeOf(Path file) {
    return file.resolve("../..").normalize();
  }
}
