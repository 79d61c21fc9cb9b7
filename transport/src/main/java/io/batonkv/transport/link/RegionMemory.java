package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;

/**
 * The memory that a node lets authenticated clients READ, addressed by offset. It comes in pieces
 * because neither a buffer nor a DiSNI registration can be longer than an {@code int}.
 */
public final class RegionMemory {
  private static final int PIECE_SHIFT = 30;

  /** Nothing that is read in one go may straddle a multiple of this. */
  public static final int PIECE_BYTES = 1 << PIECE_SHIFT;

  private static final int ALIGNMENT = 4096;

  interface PieceMapper {
    ByteBuffer map(long offset, int bytes) throws IOException;
  }

  private final ByteBuffer[] pieces;
  private final long size;

  /** Allocates zeroed direct memory. The size must be a multiple of 4 KiB. */
  public RegionMemory(long size) {
    this(size, new ByteBuffer[pieceOf(size - 1) + 1]);
    for (int i = 0; i < pieces.length; i++) {
      int bytes = bytesOfPiece(i, size);
      pieces[i] =
          ByteBuffer.allocateDirect(bytes + ALIGNMENT)
              .alignedSlice(ALIGNMENT)
              .slice(0, bytes)
              .order(LITTLE_ENDIAN);
    }
  }

  private RegionMemory(long size, ByteBuffer[] pieces) {
    this.size = size;
    this.pieces = pieces;
  }

  /** Maps the start of a file, until the garbage collector finds the pieces unused. */
  public static RegionMemory map(FileChannel file, FileChannel.MapMode mode, long size)
      throws IOException {
    return map(size, (offset, bytes) -> file.map(mode, offset, bytes));
  }

  static RegionMemory map(long size, PieceMapper mapper) throws IOException {
    ByteBuffer[] pieces = new ByteBuffer[pieceOf(size - 1) + 1];
    for (int i = 0; i < pieces.length; i++) {
      pieces[i] = mapper.map((long) i * PIECE_BYTES, bytesOfPiece(i, size)).order(LITTLE_ENDIAN);
    }
    return new RegionMemory(size, pieces);
  }

  private static int bytesOfPiece(int piece, long size) {
    return (int) Math.min(PIECE_BYTES, size - (long) piece * PIECE_BYTES);
  }

  public static int pieceOf(long offset) {
    return (int) (offset >>> PIECE_SHIFT);
  }

  public static int withinPiece(long offset) {
    return (int) offset & (PIECE_BYTES - 1);
  }

  public long size() {
    return size;
  }

  /** Whether a range lies within one piece. */
  public boolean holds(long offset, int length) {
    return offset >= 0
        && offset < size
        && length >= 0
        && length <= pieceAt(offset).capacity() - withinPiece(offset);
  }

  /** The piece that holds an offset. Threads share it, so access must be absolute. */
  public ByteBuffer pieceAt(long offset) {
    return pieces[pieceOf(offset)];
  }

  public List<ByteBuffer> pieces() {
    return List.of(pieces);
  }
}
