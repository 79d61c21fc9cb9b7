package io.batonkv.transport.shm;

import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a node's region in a file, and makes a ring file for each authenticated client. */
public final class ShmListener implements FabricListener {
  public static final Path DEFAULT_PLACE = Path.of("/dev/shm");

  private static final Logger LOG = LoggerFactory.getLogger(ShmListener.class);

  /** Bounds the memory of spill files to 128 MiB. Further links make do with their rings. */
  private static final int MAX_SPILL_FILES = 64;

  private static final Duration SPILL_PERIOD = Duration.ofSeconds(10);
  static final long KEPT_FOR_RINGS_BYTES = 16 << 20;

  private final Semaphore spillPermits;
  private final long spillPeriodNs;
  private final ShmDirectory directory;
  private final Path regionPath;

  private final Descriptor descriptor;
  private final RegionMemory region;
  private final RemovalWatch watch;
  private final @Nullable SealedFiles sealedFiles;
  private final Map<LoopThread, ShmPoller> pollers = new ConcurrentHashMap<>();
  private final RingReclaimer reclaimer = new RingReclaimer();
  private boolean refusing;

  /** With its region on small pages. */
  public ShmListener(Path place, long regionLimit, @Nullable SealedFiles sealedFiles)
      throws IOException {
    this(place, regionLimit, sealedFiles, HugePages.NONE);
  }

  /**
   * Makes a directory in {@code place}, and an empty region in that.
   *
   * @param sealedFiles null if the host has none. All rings then lie in the directory.
   */
  public ShmListener(
      Path place, long regionLimit, @Nullable SealedFiles sealedFiles, HugePages hugePages)
      throws IOException {
    this(place, regionLimit, sealedFiles, hugePages, new Semaphore(MAX_SPILL_FILES), SPILL_PERIOD);
  }

  ShmListener(
      Path place,
      long regionLimit,
      @Nullable SealedFiles sealedFiles,
      HugePages hugePages,
      Semaphore spillPermits,
      Duration spillPeriod)
      throws IOException {
    this.sealedFiles = sealedFiles;
    this.spillPermits = spillPermits;
    spillPeriodNs = spillPeriod.toNanos();
    directory = ShmDirectory.create(place);
    regionPath = directory.newName();
    try {
      region =
          new RegionMemory(
              regionLimit, new RegionFile(directory, regionPath, regionLimit, hugePages));
    } catch (IOException e) {
      directory.close();
      throw e;
    }
    descriptor = Descriptor.find(regionPath.getFileName().toString());
    watch = new RemovalWatch(regionPath);
  }

  /** It outlives {@link #close}, so the caller closes it, once no thread uses it. */
  public RegionMemory region() {
    return region;
  }

  @Override
  public String name() {
    return ShmLink.FABRIC;
  }

  @Override
  public byte[] offer() {
    return new ShmOffer(regionPath, region.limit(), descriptor, watch.isRemoved()).encode();
  }

  @Override
  public void accept(
      ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
      throws IOException {
    SealedFiles files = request.equals(ByteBuffer.wrap(ShmDialer.SEALED)) ? sealedFiles : null;
    NodeRingFile rings;
    try {
      rings = makeFile(files, RingFile.BYTES, owner);
    } catch (IOException e) {
      refuse(applicant, files == null ? directory.parent().toString() : "memory", e);
      return;
    }
    refusing = false;
    try {
      applicant.answer(rings.answer().encode());
    } catch (IOException e) {
      rings.release();
      throw e;
    }
    SocketChannel socket = applicant.takeSocket().socket();
    ShmPoller poller = pollers.computeIfAbsent(owner, ShmPoller::new);
    Spill spill =
        new NodeSpill(owner.loop(), () -> makeSpillFile(files, owner), spillPermits, spillPeriodNs);
    owner.execute(
        () -> {
          ShmLink link = new ShmLink(poller, socket, rings, spill, null);
          rings.awaitClient(link);
          onLink.accept(link);
        });
  }

  /** Closes the links and removes the files. Harmless when repeated. */
  @Override
  public void close() {
    try (directory;
        watch;
        reclaimer) {

      pollers.values().forEach(ShmPoller::close);
      pollers.clear();
    }
  }

  private NodeRingFile makeFile(@Nullable SealedFiles files, int bytes, LoopThread owner)
      throws IOException {
    return files == null
        ? new NamedRingFile(directory, bytes, reclaimer, owner.loop())
        : new SealedRingFile(files, descriptor, bytes, reclaimer, owner.loop());
  }

  private NodeRingFile makeSpillFile(@Nullable SealedFiles files, LoopThread owner)
      throws IOException {
    if (files == null && directory.freeBytes() < KEPT_FOR_RINGS_BYTES + Spill.FILE_BYTES) {
      throw new IOException("the free space in " + directory.parent() + " is kept for new links");
    }
    return makeFile(files, Spill.FILE_BYTES, owner);
  }

  private void refuse(Applicant applicant, String place, IOException cause) throws IOException {
    String why =
        String.format(
            Locale.ROOT,
            "cannot put a link's %d bytes of rings in %s: %s; make room there, or check ulimit -n",
            RingFile.BYTES,
            place,
            ShmFileNames.withheldFrom(cause));
    if (!refusing) {
      refusing = true;
      LOG.warn("{}", why);
    }
    applicant.answer(RingAnswer.refusing(why));
  }
}
