package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.OffHeap;
import io.batonkv.transport.link.RegionMapping;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Maps a node's files into a client's process. All links to a node share one mapping of its region,
 * which ends with the last of them.
 */
final class Mappings {
  /** Guarded by the class. */
  private static final Map<Path, SharedRegion> REGIONS = new HashMap<>();

  private static final class SharedRegion {
    final RegionMapping mapping;
    int holders;

    SharedRegion(RegionMapping mapping) {
      this.mapping = mapping;
    }
  }

  private interface Mapper<T> {
    T map(FileChannel channel) throws IOException;
  }

  private Mappings() {}

  /** Each call that returns must be matched by one of {@link #releaseRegion}. */
  static synchronized RegionMapping holdRegion(ShmOffer offer) throws IOException {
    SharedRegion region = REGIONS.get(offer.region());
    if (region == null) {
      long limit = offer.regionLimit();
      region =
          new SharedRegion(
              map(
                  offer.source(),
                  RegionMapping.fileBytes(limit),
                  file -> new RegionMapping(file, limit),
                  READ));
      REGIONS.put(offer.region(), region);
    }
    region.holders++;
    return region.mapping;
  }

  static synchronized void releaseRegion(ShmOffer offer) {
    SharedRegion region = requireNonNull(REGIONS.get(offer.region()));
    if (--region.holders == 0) {
      REGIONS.remove(offer.region());
      region.mapping.close();
    }
  }

  static ByteBuffer rings(Path path, int bytes, OffHeap pages) throws IOException {
    return map(path, bytes, file -> pages.map(file, READ_WRITE, 0, bytes), READ, WRITE)
        .order(LITTLE_ENDIAN);
  }

  private static <T> T map(Path path, long bytes, Mapper<T> mapper, OpenOption... access)
      throws IOException {
    // The loop may be on a caller's thread, whose interrupt would close the channel.
    boolean interrupted = Thread.interrupted();
    boolean descriptor = Descriptor.isPath(path);
    LinkOption[] links = descriptor ? new LinkOption[0] : new LinkOption[] {NOFOLLOW_LINKS};
    try {
      // To open a pipe would block, and to load from beyond a file's end is a SIGBUS.
      BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class, links);
      if (!file.isRegularFile() || file.size() != bytes) {
        throw new IOException("one is not a plain file of " + bytes + " bytes");
      }
      Set<OpenOption> options = new HashSet<>(List.of(access));
      options.addAll(List.of(links));
      try (FileChannel channel = FileChannel.open(path, options)) {
        return mapper.map(channel);
      }
    } catch (ClosedByInterruptException e) {
      return map(path, bytes, mapper, access);
    } catch (NoSuchFileException e) {
      throw new IOException(
          descriptor
              ? "the node has closed its file"
              : "the node is on another host, or this process does not share its " + placeOf(path));
    } catch (IOException e) {
      throw new IOException(
          "cannot map the node's files in " + placeOf(path) + ": " + ShmFileNames.withheldFrom(e));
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
