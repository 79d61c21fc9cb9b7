package io.batonkv.transport.tls;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.transport.link.Rig;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

class HandshakePoolTest {
  @Test
  void handshakesThatHaveBegunGoFirstAndThenTheNewest() throws Exception {
    HandshakePool pool = new HandshakePool("test-handshakes", 1);
    Semaphore queued = new Semaphore(0);
    BlockingQueue<String> ran = new LinkedBlockingQueue<>();
    pool.execute(0, queued::acquireUninterruptibly);
    pool.execute(0, () -> ran.add("old"));
    pool.execute(1, () -> ran.add("begun"));
    pool.execute(0, () -> ran.add("new"));
    queued.release();
    assertEquals(
        List.of("begun", "new", "old"), List.of(Rig.take(ran), Rig.take(ran), Rig.take(ran)));
  }
}
