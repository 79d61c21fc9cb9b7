package io.batonkv.server.serve;

import io.batonkv.server.log.Frames;
import io.batonkv.server.log.Log;
import java.nio.ByteBuffer;

/** A log that commits only as far as a test says. */
final class StalledLog implements Log {
  long changes;
  long end;
  long committed;

  @Override
  public boolean hasRoomFor(int bytes) {
    return true;
  }

  @Override
  public boolean isMakingRoom() {
    return false;
  }

  @Override
  public String whyNoRoomFor(long bytes) {
    return null;
  }

  @Override
  public long room() {
    return Long.MAX_VALUE;
  }

  @Override
  public void sync() {}

  @Override
  public long durable() {
    return committed;
  }

  @Override
  public boolean write(ByteBuffer frames, int from, int to) {
    changes += Frames.changesIn(frames, from, to).size();
    end = changes;
    return true;
  }

  @Override
  public long end() {
    return end;
  }

  @Override
  public long committed() {
    return committed;
  }
}
