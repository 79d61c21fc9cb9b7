package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/**
 * What a node tells an authenticated client of its region.
 *
 * <pre>
 *  0              8         12           16        17
 *  | region limit | process | descriptor | removed | the region's path, in UTF-8 ...
 * </pre>
 *
 * @param descriptor the node's, of the region's file
 * @param removed whether that file has lost its name
 */
record ShmOffer(Path region, long regionLimit, Descriptor descriptor, boolean removed) {
  private static final int HEADER_BYTES = 2 * Integer.BYTES + Long.BYTES + 1;

  /** Takes only a path of the form that nodes make, so that none leads a client to other files. */
  static ShmOffer decode(ByteBuffer offer) throws IOException {
    ByteBuffer in = offer.slice().order(LITTLE_ENDIAN);
    if (in.remaining() < HEADER_BYTES) {
      throw new ProtocolException("an offer of " + in.remaining() + " bytes");
    }
    long bytes = in.getLong();
    if (bytes <= 0 || bytes > RegionMemory.MAX_BYTES) {
      throw new ProtocolException("an offer of a region of " + bytes + " bytes");
    }
    Descriptor descriptor = new Descriptor(in.getInt(), in.getInt());
    boolean removed = in.get() != 0;
    String path = UTF_8.decode(in).toString();
    try {
      Path region = Path.of(path);
      int names = region.getNameCount();
      if (region.isAbsolute()
          && path.chars().noneMatch(Character::isISOControl)
          && names >= 2
          && ShmFileNames.isDirectory(region.getName(names - 2).toString())
          && ShmFileNames.isFile(region.getName(names - 1).toString())) {
        return new ShmOffer(region, bytes, descriptor, removed);
      }
    } catch (InvalidPathException e) {
      throw new IOException("the node's files have a path that this host cannot name");
    }
    throw new ProtocolException("an offer of a file that is not a node's region");
  }

  /** Whether this process can open the node's files that have no name. */
  boolean canFollowDescriptors() {
    return descriptor.leadsTo(region.getFileName().toString());
  }

  /** Where this process opens the region. */
  Path source() throws IOException {
    if (removed && !canFollowDescriptors()) {
      throw new IOException(
          "the node's files in "
              + region.resolve("../..").normalize()
              + " were removed while it ran; restart the node to get shm back");
    }
    return removed ? descriptor.path() : region;
  }

  byte[] encode() {
    byte[] path = region.toString().getBytes(UTF_8);
    return ByteBuffer.allocate(HEADER_BYTES + path.length)
        .order(LITTLE_ENDIAN)
        .putLong(regionLimit)
        .putInt(descriptor.process())
        .putInt(descriptor.number())
        .put((byte) (removed ? 1 : 0))
        .put(path)
        .array();
  }
}
