package io.batonkv.transport.shm;

import static java.nio.channels.FileChannel.MapMode.READ_WRITE;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.OffHeap;
import io.batonkv.transport.link.RegionMapping;
import io.batonkv.transport.link.RegionMemory;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;

/**
 * A node's region as a sparse file, which has its full length from the start so that a client maps
 * it only once. Blocks are allocated by system calls, never by a first touch of the mapping, which
 * on a full file system would be a SIGBUS.
 */
final class RegionFile implements RegionMemory.Backing {
  /** A place that has no room for this much is not worth using. */
  private static final long LEAST_BYTES = 4 << 20;

  /** The region leaves this share of its file system to other programs. */
  private static final int KEPT_PERCENT = 10;

  private static final byte[] ZEROS = new byte[64 << 10];

  private final File place;
  private final HugePages hugePages;
  private final OffHeap pages = OffHeap.open();

  /**
   * Not a channel, which an interrupt of the growing thread would close. It stays open, so that
   * clients can reach the file even if it loses its name.
   */
  private final RandomAccessFile file;

  private final ByteBuffer[] pieces;

  RegionFile(ShmDirectory directory, Path path, long limit, HugePages hugePages)
      throws IOException {
    this.hugePages = hugePages;
    place = directory.parent().toFile();
    if (isHugetlbfs(directory.parent())) {
      throw new IOException(
          place
              + " is a hugetlbfs, which refuses writes; give --shm-dir a tmpfs, where the region gets huge pages too");
    }
    requireRoom(0, Math.min(limit, LEAST_BYTES));
    try {
      directory.createFile(path, 0, "rw-------").close();
      file = new RandomAccessFile(path.toFile(), "rw");
    } catch (IOException e) {
      // This kind of exception has the file's name in its message.
      throw cannotCreate(
          limit, e instanceof FileNotFoundException ? new IOException("cannot open it") : e);
    }
    try {
      file.setLength(RegionMapping.fileBytes(limit));
      Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("r--r--r--"));
      pieces = RegionMapping.mapPieces(pages, file.getChannel(), READ_WRITE, limit);
    } catch (IOException e) {
      close();
      throw cannotCreate(limit, e);
    }
  }

  @Override
  public ByteBuffer map(long offset, int bytes) {
    return pieces[RegionMemory.pieceOf(offset)];
  }

  @Override
  public void requireRoom(long size, long more) throws IOException {
    long total = place.getTotalSpace();
    long free = place.getUsableSpace();
    // On a disk, a tenth could be far more than other programs need.
    long kept = ShmListener.KEPT_FOR_RINGS_BYTES + Math.min(total / 100 * KEPT_PERCENT, 1L << 30);
    // A tmpfs with no limit reports no size.
    if (total > 0 && free - more < kept) {
      throw cannotGrow(
          size + more,
          "it has " + free + " bytes free, and " + kept + " are kept for links and other programs");
    }
  }

  @Override
  public void allocate(long offset, ByteBuffer block) throws IOException {
    try {
      writeZeros(offset, 1);
      if (!hugePages.collapse(block)) {
        writeZeros(offset, block.capacity());
      }
    } catch (IOException e) {
      throw cannotGrow(offset + block.capacity(), ShmFileNames.withheldFrom(e));
    }
    // Takes the page faults now, and not on a worker.
    ((MappedByteBuffer) block).load();
  }

  /** The file is never truncated, since clients may still be loading from it. */
  @Override
  public void close() {
    pages.close();
    Endpoints.close(file.getChannel());
  }

  private static boolean isHugetlbfs(Path place) {
    try {
      return Files.getFileStore(place).type().equals("hugetlbfs");
    } catch (IOException e) {
      // In a chroot its mount may not be listed, and the place may still serve.
      return false;
    }
  }

  private void writeZeros(long offset, int bytes) throws IOException {
    file.seek(offset);
    for (int left = bytes; left > 0; left -= ZEROS.length) {
      file.write(ZEROS, 0, Math.min(left, ZEROS.length));
    }
  }

  private IOException cannotCreate(long limit, IOException cause) {
    return new IOException(
        String.format(
            Locale.ROOT,
            "cannot make and map a sparse file of %d bytes in %s: %s; check ulimit -f and -v, lower"
                + " --region-size, or choose another place with --shm-dir",
            limit,
            place,
            ShmFileNames.withheldFrom(cause)));
  }

  private IOException cannotGrow(long bytes, String why) {
    return new IOException(
        String.format(
            Locale.ROOT,
            "cannot put a region of %d bytes in %s: %s; enlarge it (in Docker, with --shm-size), or"
                + " choose another place with --shm-dir",
            bytes,
            place,
            why));
  }
}
