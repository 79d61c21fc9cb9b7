package io.batonkv.server.log;

import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.util.Set;

/**
 * The modes of what a node creates. They are given at creation, since whoever opened a file before
 * a later chmod could go on reading it.
 */
public final class OwnerOnly {
  static final FileAttribute<?> DIRECTORY = asFileAttribute(fromString("rwx------"));
  private static final FileAttribute<?> FILE = asFileAttribute(fromString("rw-------"));

  private OwnerOnly() {}

  /** A file that exists keeps its mode. */
  public static FileChannel open(Path file, OpenOption... options) throws IOException {
    return FileChannel.open(file, Set.of(options), FILE);
  }
}
