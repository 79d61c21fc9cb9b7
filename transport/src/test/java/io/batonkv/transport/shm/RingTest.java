package io.batonkv.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.transport.link.Rig;
import io.batonkv.transport.shm.RingFile.End;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RingTest {
  private final ByteBuffer file =
      ByteBuffer.allocateDirect(RingFile.BYTES + 8).alignedSlice(8).order(LITTLE_ENDIAN);
  private RingWriter writer = new RingWriter(new MappedRings(file), End.CLIENT);
  private RingReader reader = new RingReader(new MappedRings(file), End.NODE);
  private final ByteBuffer copy = ByteBuffer.allocate(Ring.MESSAGE_BYTES);

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true"})
  void messagesSurviveManyLapsAndAnEmptyRingAlwaysHasRoom(
      boolean writerMaps, boolean readerMaps, @TempDir Path directory) throws Exception {
    try (FileChannel shared = FileChannel.open(directory.resolve("rings"), CREATE, READ, WRITE)) {
      RingMemory mapped = new MappedRings(shared.map(READ_WRITE, 0, RingFile.BYTES));
      ByteBuffer staging = ByteBuffer.allocate(UnmappedRings.STAGING_BYTES).order(LITTLE_ENDIAN);
      RingMemory unmapped = new UnmappedRings(shared, staging, Assertions::fail);
      writer = new RingWriter(writerMaps ? mapped : unmapped, End.CLIENT);
      reader = new RingReader(readerMaps ? mapped : unmapped, End.NODE);
      runLaps();
    }
  }

  @Test
  void aHeaderThatIsHalfWrittenIsNoMessageYet() throws Exception {
    file.putLong(End.CLIENT.ringAt, Ring.header(0, Ring.Kind.MESSAGE, 300) & ~Ring.READY);
    assertEquals(RingReader.EMPTY, reader.take(copy));
    file.putLong(End.CLIENT.ringAt, Ring.header(0, Ring.Kind.MESSAGE, 300));
    assertEquals(300, reader.take(copy));
  }

  private void runLaps() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    Queue<byte[]> sent = new ArrayDeque<>();
    for (int step = 0; step < 40_000; step++) {
      if (random.nextBoolean()) {
        int most = random.nextBoolean() ? 64 : Ring.MESSAGE_BYTES;
        byte[] message = Rig.randomBytes(Math.min(most, random.nextInt(most + most / 4)), step);
        if (send(message)) {
          sent.add(message);
        } else {
          assertFalse(sent.isEmpty(), "no room at step " + step);
        }
      } else if (sent.isEmpty()) {
        assertEquals(RingReader.EMPTY, reader.take(copy));
      } else {
        assertArrayEquals(sent.remove(), Rig.copy(copy, 0, reader.take(copy)));
        reader.publish();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, 0x1_0000_4001L, 0x1_8000_0000L, 0x9_0000_0004L})
  void aHeaderWithAWrongLengthOrStampIsRefused(long header) {
    file.putLong(End.CLIENT.ringAt, header);
    assertThrows(ProtocolException.class, () -> reader.take(copy));
  }

  @ParameterizedTest
  @ValueSource(longs = {-8, Ring.BYTES / Ring.TAKEN_UNIT_BYTES, Long.MAX_VALUE})
  void aReaderCannotGoBackOrPassTheWriter(long taken) throws Exception {
    while (send(new byte[1000])) {}
    assertNull(writer.claim(1000));
    file.putLong(End.NODE.takenAt, taken);
    assertThrows(ProtocolException.class, () -> writer.claim(1000));
  }

  private boolean send(byte[] message) throws ProtocolException {
    ByteBuffer body = writer.claim(message.length);
    if (body != null) {
      body.put(message);
      writer.send(Ring.Kind.MESSAGE);
    }
    return body != null;
  }
}
