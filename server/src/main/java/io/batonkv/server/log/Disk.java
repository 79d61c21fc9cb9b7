package io.batonkv.server.log;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/**
 * One directory, as a node uses it. A change outlives the process once its call has returned, and
 * outlives a power loss only once it has been synced. Thread-safe.
 */
public interface Disk {
  /** What {@link #boot} returns where the system does not say. */
  long UNKNOWN_BOOT = 0;

  /** An open file. It is valid under whatever name it later has. */
  interface File extends Closeable {
    long size() throws IOException;

    /** Fills the buffer, unless the file ends first. Returns how many bytes it read. */
    int read(ByteBuffer into, long offset) throws IOException;

    /** Writes all of the buffer, or throws having written any part of it. */
    void write(ByteBuffer from, long offset) throws IOException;

    void truncate(long size) throws IOException;

    /** After a failure, a later success says nothing about the bytes that were written before. */
    void sync() throws IOException;

    /** Throws unless the name under which this file was opened still leads to it. */
    void checkInPlace() throws IOException;

    /** Opens whatever that name leads to now, for reading, and looks at none of its attributes. */
    File reopen() throws IOException;
  }

  /** For messages. The empty name is the directory itself. */
  Path path(String name);

  List<String> names() throws IOException;

  /** Makes an empty file, in place of any of that name. */
  File create(String name) throws IOException;

  File open(String name) throws IOException;

  /** Throws unless the directory is the one that was opened, and has a file of this name. */
  void checkHolds(String name) throws IOException;

  /** Atomic, and replaces any file of the new name. */
  void rename(String from, String to) throws IOException;

  /** Does nothing if there is no such file. */
  void delete(String name) throws IOException;

  /** Makes the creations, renames and deletions so far durable. */
  void syncNames() throws IOException;

  long freeBytes() throws IOException;

  long totalBytes() throws IOException;

  /** Stays the same for as long as the system keeps unsynced writes in its memory. */
  long boot();
}
