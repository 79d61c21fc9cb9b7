package io.batonkv.server.serve;

import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ShmClientTest extends ClientContract {
  @Override
  String fabric() {
    return "shm";
  }

  @Test
  void getsPassTheNodesProcessorBy() throws IOException {
    try (Node quiet = Node.start(settings().lease(Duration.ofMinutes(5)).build());
        BatonClient reader = connect(quiet)) {
      reader.put(bytes("small"), bytes("value"));
      reader.put(bytes("large"), new byte[5000]);
      reader.get(bytes("the first brings the lease"));
      for (int i = 0; i < 100; i++) {
        assertArrayEquals(bytes("value"), reader.get(bytes("small")));
        assertEquals(5000, reader.get(bytes("large")).length);
        assertNull(reader.get(bytes("absent")));
      }
      assertEquals(1L, quiet.metrics().getGauges().get("requests.get").getValue());
    }
  }

  @Test
  void otherUsersCanOpenOnlyTheFilesThatTheyAreToldOf() throws Exception {
    try (BareShmClient first = new BareShmClient(node);
        BareShmClient second = new BareShmClient(node)) {
      Path directory = first.region.getParent();
      assertEquals("rwx--x--x", modeOf(directory));
      assertEquals("rw-------", modeOf(directory.resolve("lock")));
      assertEquals("r--r--r--", modeOf(first.region));
      assertEquals("rw-rw-rw-", modeOf(first.rings));
      assertNotEquals(first.rings, second.rings);
      for (Path file : new Path[] {first.region, first.rings}) {
        String name = file.getFileName().toString();
        assertTrue(name.matches("[0-9a-f]{32}") && !directory.toString().contains(name), name);
      }

      first.ring();
      Rig.eventually("a mapped file's unlinking", () -> !Files.exists(first.rings));
      second.hangUp();
      Rig.eventually("an unwanted file's unlinking", () -> !Files.exists(second.rings));
    }
  }

  @Test
  void theNodeLetsGoOfAClosedLinksRingsAndEmptiesThemOnlyOnTheClientsWord() throws Exception {
    for (boolean leaves : new boolean[] {false, true}) {
      try (BareShmClient bare = new BareShmClient(node);
          FileChannel file = FileChannel.open(bare.rings)) {
        assertEquals(0, mappingsOf(bare.rings));
        assertEquals(2, descriptorsOf(bare.rings));
        if (leaves) {
          bare.map().put(640, bytes("BATNLEFT"));
        }
        bare.hangUp();
        // The node closes its descriptor last of all, on a thread of its own.
        Rig.eventually("the node's letting go", () -> descriptorsOf(bare.rings) == 1);
        assertEquals(leaves ? 0 : 132 << 10, file.size());
      }
    }
  }

  @Test
  void aClientThatTruncatesItsRingFileEndsOnlyItsOwnLink() throws Exception {
    client.put(bytes("big"), new byte[100_000]);
    for (int round = 0; round < 40; round++) {
      try (BareShmClient bare = new BareShmClient(node);
          FileChannel file = FileChannel.open(bare.rings, WRITE)) {
        // In odd rounds the truncation races with the node's reading and answering.
        boolean busy = round % 2 == 1;
        putGets(bare.map(), busy ? 7 : 0);
        if (busy) {
          bare.ring();
        }
        file.truncate(round % 3 * 2048L);
        if (busy) {
          bare.hangUp();
        } else {
          bare.ring();
        }
        bare.awaitClose();
      }
      client.put(bytes("bystander"), bytes("round " + round));
    }
    assertFalse(node.failure().isDone());
    client.delete(bytes("big"));
    client.delete(bytes("bystander"));
  }

  @Test
  void theRingsThatTheNodeMapsCannotBeTruncatedAndEndWithTheirLink() throws Exception {
    Path name;
    try (BareShmClient bare = new BareShmClient(node.port(), true);
        FileChannel file = FileChannel.open(bare.rings, WRITE)) {
      name = Path.of(targetOf(bare.rings).replaceAll(".*:| .*", ""));
      assertEquals(1, mappingsOf(name));
      assertThrows(IOException.class, () -> file.truncate(0));
    }
    Rig.eventually("the node's letting go", () -> mappingsOf(name) + descriptorsOf(name) == 0);
  }

  @Test
  void scribblesOnARingFileAtWorstCloseItsOwnLink() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    client.put(bytes("big"), new byte[100_000]);
    long malformedBefore = metric("links.malformed");
    long getsBefore = metric("requests.get");
    for (int round = 0; round < 200; round++) {
      try (BareShmClient bare = new BareShmClient(node.port(), round % 2 == 0)) {
        ByteBuffer file = bare.map();
        int end = putGets(file, random.nextInt(1, 8));
        scribble(file, end, random.nextInt(3), random);
        bare.ring();
        // These race with the node's reading and writing.
        scribble(file, end, random.nextInt(2) * 50, random);
        byte[] value = Rig.randomBytes(100, round);
        client.put(bytes("bystander"), value);
        assertArrayEquals(value, client.get(bytes("bystander")));
        bare.hangUp();
        bare.awaitClose();
      }
    }
    long malformed = metric("links.malformed") - malformedBefore;
    assertTrue(malformed > 20 && malformed < 190, malformed + " of 200 were malformed");
    assertTrue(metric("requests.get") - getsBefore > 50, "too few were sound");
    assertFalse(node.failure().isDone());
    client.delete(bytes("big"));
    client.delete(bytes("bystander"));
  }

  /** Sound messages, whose replies overfill the other ring. Returns where they end. */
  private static int putGets(ByteBuffer file, int count) {
    int request = Request.size(3, 0);
    int position = 0;
    for (int id = 0; id < count; id++) {
      int at = BareShmClient.TO_NODE + position;
      file.putInt(at + 8, 1).putInt(at + 12, request).putLong(at + 16, id);
      int key = Request.putHeader(file, at + 24, Operation.GET, Request.LARGE_REPLY, 3, 0, 0);
      file.put(key, bytes("big")).putInt(at, 16 + request).putInt(at + 4, position + 1);
      position += (24 + request + 7) & -8;
    }
    return position;
  }

  private static void scribble(ByteBuffer file, int end, int count, SplittableRandom random) {
    for (int i = 0; i < count; i++) {
      switch (random.nextInt(4)) {
        case 0 -> file.putLong(128 * random.nextInt(6), random.nextLong() >> random.nextInt(64));
        case 1 -> file.putLong(random.nextInt(file.capacity() - 8), random.nextLong());
        default ->
            file.put(BareShmClient.TO_NODE + random.nextInt(end + 8), (byte) random.nextInt());
      }
    }
  }

  private static String modeOf(Path file) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
  }

  private static long descriptorsOf(Path file) throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
      return open.filter(each -> targetOf(each).contains(file.getFileName().toString())).count();
    }
  }

  private static String targetOf(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException closed) {
      return "";
    }
  }

  private static long mappingsOf(Path file) throws IOException {
    try (Stream<String> lines = Files.lines(Path.of("/proc/self/maps"))) {
      return lines.filter(line -> line.contains(file.getFileName().toString())).count();
    }
  }
}
