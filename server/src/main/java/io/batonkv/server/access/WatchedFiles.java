package io.batonkv.server.access;

import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What some files hold. While they hold something unusable, the last good value stands. */
final class WatchedFiles<T> implements Supplier<T> {
  private static final Logger LOG = LoggerFactory.getLogger(Access.class);

  private final String what;
  private final List<Path> files;
  private final Supplier<T> reader;
  private volatile T value;
  private List<String> readAs;
  private List<String> seenAs;
  private String complaint = "";

  /** The reader throws {@link UsageException}, which is passed on only from this first call. */
  WatchedFiles(String what, List<Path> files, Supplier<T> reader) {
    this.what = what;
    this.files = files;
    this.reader = reader;
    readAs = stamps();
    seenAs = readAs;
    value = reader.get();
  }

  @Override
  public T get() {
    return value;
  }

  boolean hasFiles() {
    return !files.isEmpty();
  }

  /**
   * Returns whether there is a new value. Files are read only once they have stayed the same from
   * one call to the next, and so not while they are being written.
   */
  boolean poll() {
    List<String> before = seenAs;
    seenAs = stamps();
    if (seenAs.equals(readAs) || !seenAs.equals(before)) {
      return false;
    }
    try {
      T next = reader.get();
      if (!stamps().equals(seenAs)) {
        return false;
      }
      value = next;
      readAs = seenAs;
      complaint = "";
      LOG.info("read {} again", what);
      return true;
    } catch (UsageException e) {
      if (!complaint.equals(e.getMessage())) {
        complaint = String.valueOf(e.getMessage());
        LOG.warn("keeping {} that it has: {}", what, complaint);
      }
      return false;
    }
  }

  private List<String> stamps() {
    return files.stream().map(WatchedFiles::stamp).toList();
  }

  /** A pipe never changes, since it cannot be read twice. */
  private static String stamp(Path file) {
    try {
      BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
      return now.isRegularFile() ? now.fileKey() + " " + now.lastModifiedTime() + now.size() : "";
    } catch (IOException absent) {
      return "";
    }
  }
}
