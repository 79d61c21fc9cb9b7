package io.batonkv.transport.shm;

import static io.batonkv.transport.link.Rig.await;
import static io.batonkv.transport.link.Rig.eventually;
import static io.batonkv.transport.link.Rig.take;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import io.batonkv.transport.link.Echo;
import io.batonkv.transport.link.EchoCaller;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.Rig;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ProtocolException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** On a node that may have one spill file at a time. */
class SpillTest {
  private static final Duration FOR_EVER = Duration.ofDays(1);
  private static final byte[] LARGEST = Rig.randomBytes(Ring.MESSAGE_BYTES, 0);

  private final Semaphore permits = new Semaphore(1);
  private final BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
  @TempDir Path place;
  @AutoClose private Rig rig;
  private Probe client;
  private Probe node;

  @Test
  void withTheFileEveryCreditCanBeSpentAtOnceAndTheLinksEndFreesIt() throws Exception {
    connect(FOR_EVER);
    openSpill().close();
    for (Probe from : new Probe[] {client, node}) {
      Probe to = from.equals(client) ? node : client;
      (from.equals(client) ? rig.clientThread : rig.nodeThread)
          .await(
              () -> {
                for (int i = 0; i < from.link.receives(); i++) {
                  from.send(Rig.randomBytes(Ring.MESSAGE_BYTES, i));
                }
              });
      for (int i = 0; i < from.link.receives(); i++) {
        assertArrayEquals(Rig.randomBytes(Ring.MESSAGE_BYTES, i), take(to.messages));
      }
    }
    assertEquals(0, spillFilesWithAName().count());
    assertEquals(0, permits.availablePermits());
    rig.clientThread.await(client.link::close);
    eventually("the permit's return", () -> permits.availablePermits() == 1);
  }

  @Test
  void anIdleLinkGivesItsFileUpAndGetsAnotherLater() throws Exception {
    connect(Duration.ofMillis(10));
    for (int round = 0; round < 3; round++) {
      openSpill().close();
      eventually("the permit's return", () -> permits.availablePermits() == 1);
    }
    assertFalse(client.closed.isDone());
  }

  /** The period is so short that files come and go in the middle of frames. */
  @Test
  void framesSurviveWhileLinksTakeTheFileFromEachOther() throws Exception {
    start(Duration.ofNanos(20_000));
    rig.onAccepted(link -> new Echo(rig.nodeThread.loop(), link));
    int[] sizes = new SplittableRandom(1).ints(300, 0, 22).map(shift -> 1 << shift).toArray();
    for (CompletableFuture<EchoCaller> caller :
        Stream.generate(
                () -> rig.dial(link -> new EchoCaller(rig.clientThread.loop(), link, sizes)))
            .limit(2)
            .toList()) {
      assertEquals(sizes.length, await(await(caller).done));
    }
    eventually("the permit's return", () -> permits.availablePermits() == 1);
  }

  @Test
  void aClientThatCannotMapTheFileGoesOnWithItsRings() throws Exception {
    connect(FOR_EVER);
    offerSpill(/* truncated= */ true).close();
    eventually("the permit's return", () -> permits.availablePermits() == 1);
    rig.nodeThread.await(() -> node.send(LARGEST));
    assertArrayEquals(LARGEST, take(client.messages));
  }

  @Test
  void aClientThatTruncatesTheFileEndsOnlyItsOwnLink() throws Exception {
    connect(FOR_EVER);
    try (FileChannel file = openSpill()) {
      file.truncate(RingFile.RINGS_AT);
    }
    rig.clientThread.await(() -> ((ShmLink) client.link).signal(Ring.Kind.SPILLED));
    assertEquals("a ring file that was truncated", await(node.closed).getMessage());
    assertEquals(1, permits.availablePermits());
    assertFalse(rig.nodeThread.ended().isDone());
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MESSAGE")
  void aSignalAboutAFileThatWasNotOfferedIsMalformed(Ring.Kind kind) throws Exception {
    connect(FOR_EVER);
    rig.clientThread.await(() -> ((ShmLink) client.link).signal(kind));
    assertInstanceOf(ProtocolException.class, await(node.closed));
    assertEquals(1, permits.availablePermits());
  }

  private void start(Duration period) throws IOException {
    rig = new Rig(new ShmListener(place, 8192, null, HugePages.NONE, permits, period));
  }

  private void connect(Duration period) throws Exception {
    start(period);
    rig.onAccepted(link -> accepted.add(new Probe(link)));
    client = await(rig.dial(Probe::new));
    node = take(accepted);
  }

  /** Returns once both ends use the file. */
  private FileChannel openSpill() throws Exception {
    FileChannel file = offerSpill(/* truncated= */ false);
    rig.clientThread.await(() -> client.send(new byte[1]));
    take(node.messages);
    return file;
  }

  /** The client's loop is held up meanwhile, so the file still has its name. */
  private FileChannel offerSpill(boolean truncated) throws Exception {
    CompletableFuture<FileChannel> opened = new CompletableFuture<>();
    rig.clientThread.await(
        () -> {
          rig.nodeThread.await(
              () -> {
                node.send(LARGEST);
                node.send(LARGEST);
                node.send(new byte[1]);
              });
          try {
            FileChannel file =
                FileChannel.open(spillFilesWithAName().findAny().orElseThrow(), WRITE);
            opened.complete(truncated ? file.truncate(0) : file);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
    assertArrayEquals(LARGEST, take(client.messages));
    assertArrayEquals(LARGEST, take(client.messages));
    assertArrayEquals(new byte[1], take(client.messages));
    return await(opened);
  }

  private Stream<Path> spillFilesWithAName() {
    return Stream.of(place.toFile().listFiles()[0].listFiles())
        .filter(file -> file.length() == Spill.FILE_BYTES)
        .map(File::toPath);
  }
}
