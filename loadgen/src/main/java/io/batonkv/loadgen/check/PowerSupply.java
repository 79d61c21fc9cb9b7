package io.batonkv.loadgen.check;

import static java.util.stream.Collectors.joining;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.NativeLong;
import com.sun.jna.ptr.IntByReference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Disks that can lose power. Each is an ext4 in an image file, mounted in the {@link Sandbox}, so
 * the kernel frees the mount and its loop device when the sandbox's last process ends.
 *
 * <p>A cut shuts each file system down without flushing its data or its journal. Mounting it again
 * then recovers just as a boot would, from what had reached the image.
 */
public final class PowerSupply implements AutoCloseable {
  /** The image is sparse and reads as zeros, so nothing in it needs to be initialised. */
  private static final String FORMAT =
      "mkfs.ext4 -q -F -b 4096 -E lazy_itable_init,lazy_journal_init \"$1\" 1G >/dev/null";

  /** With these options ext4 is slow to write anything that it was not asked to sync. */
  private static final String MOUNT =
      "mount -t ext4 -o loop,commit=600,noauto_da_alloc,noinit_itable \"$1\" \"$2\"";

  private static final String UNMOUNT = "if mountpoint -q \"$1\"; then umount \"$1\"; fi";
  private static final String SET_BOOT_ID = "mount --bind \"$1\" /proc/sys/kernel/random/boot_id";

  /**
   * At an ordinary priority the first victim's threads would take the processor, and meanwhile the
   * others would go on syncing.
   */
  private static final String KILL = "chrt --fifo --pid 1 $$ || true; kill -KILL";

  private static final long EXT4_IOC_SHUTDOWN = 0x8004_587DL;
  private static final int EXT4_GOING_FLAGS_NOLOGFLUSH = 2;
  private static final int O_RDONLY = 0;

  private final NativeLibrary libc = NativeLibrary.getInstance("c");
  private final Path bootId;

  // Guarded by this, since a signal closes from another thread.
  private final List<Path> disks = new ArrayList<>();
  private boolean closed;

  /** From here on, the sandbox's processes read their boot id from a file in the directory. */
  public PowerSupply(Path directory) throws IOException, InterruptedException {
    if (!Sandbox.isInside()) {
      throw new IllegalStateException("only a sandbox's mounts may be changed");
    }
    bootId = directory.resolve("boot-id");
    changeBootId();
    Shell.run(SET_BOOT_ID, bootId);
  }

  /** Null if power can be cut in this process's sandbox. The trial has a namespace of its own. */
  public static @Nullable String whyUnavailable() throws InterruptedException {
    String trial = String.join("; ", FORMAT, MOUNT, SET_BOOT_ID);
    try {
      Shell.run(
          "d=$(mktemp -d); trap 'rm -r \"$d\"' EXIT; mkdir \"$d/disk\";"
              + (" unshare -m sh -ec '" + trial + "' sh \"$d/image\" \"$d/disk\""));
      return null;
    } catch (IOException e) {
      return "they need root, mkfs.ext4 and loop devices (" + e.getMessage() + ")";
    }
  }

  /** Mounts an empty disk at this new directory. Its image is beside it, named as it with .ext4. */
  public synchronized void addDisk(Path mountPoint) throws IOException, InterruptedException {
    checkOpen();
    disks.add(Files.createDirectories(mountPoint));
    Shell.run(FORMAT + "; " + MOUNT, imageOf(mountPoint), mountPoint);
  }

  /** Kills the processes at one instant, and leaves the disks and boot id as a reboot would. */
  public synchronized void cut(List<Process> processes) throws IOException, InterruptedException {
    checkOpen();
    Shell.run(KILL + processes.stream().map(each -> " " + each.pid()).collect(joining()));
    // A process exits only after its sync has ended, so the disks must not wait for the exits.
    for (Path disk : disks) {
      shutDown(disk);
    }
    for (Process process : processes) {
      process.waitFor();
    }
    for (Path disk : disks) {
      Shell.run("umount \"$2\"; " + MOUNT, imageOf(disk), disk);
    }
    changeBootId();
  }

  @Override
  public synchronized void close() throws IOException {
    closed = true;
    try {
      for (Path disk : disks) {
        Shell.run(UNMOUNT, disk);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void checkOpen() throws InterruptedException {
    if (closed) {
      throw new InterruptedException("the check was stopped");
    }
  }

  /** The file is written in place, because the bind mount holds on to its inode. */
  private void changeBootId() throws IOException {
    Files.writeString(bootId, UUID.randomUUID() + "\n");
  }

  private void shutDown(Path disk) throws IOException {
    int descriptor = call("open", disk.toString(), O_RDONLY);
    try {
      IntByReference how = new IntByReference(EXT4_GOING_FLAGS_NOLOGFLUSH);
      call("ioctl", descriptor, new NativeLong(EXT4_IOC_SHUTDOWN), how);
    } finally {
      call("close", descriptor);
    }
  }

  private int call(String function, Object... arguments) throws IOException {
    int result = libc.getFunction(function).invokeInt(arguments);
    if (result < 0) {
      throw new IOException(
          "cannot cut a disk's power: " + function + " gave errno " + Native.getLastError());
    }
    return result;
  }

  private static Path imageOf(Path mountPoint) {
    return mountPoint.resolveSibling(mountPoint.getFileName() + ".ext4");
  }
}
