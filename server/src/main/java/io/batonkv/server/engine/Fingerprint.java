package io.batonkv.server.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import org.agrona.concurrent.UnsafeBuffer;

/** An image's first frame: in text, all that must be the same for the rest to make sense. */
final class Fingerprint {
  /** Raise this with any change to {@link Head}, {@link Blocks} or what an image holds. */
  private static final int LAYOUT = 1;

  private static final int MAX_BYTES = 1024;

  private final String text;

  Fingerprint(String headsLayout, String blocksLayout) {
    text = "layout=" + LAYOUT + "; heads " + headsLayout + "; blocks " + blocksLayout;
  }

  void save(ImageWriter image) throws IOException {
    byte[] bytes = text.getBytes(US_ASCII);
    image.putInt(bytes.length);
    image.putBytes(new UnsafeBuffer(bytes), 0, bytes.length);
    image.endFrame();
  }

  void check(ImageReader image) throws IOException {
    byte[] bytes = new byte[image.getInt("fingerprint length", 1, MAX_BYTES)];
    image.getBytes(new UnsafeBuffer(bytes), 0, bytes.length);
    String found = new String(bytes, US_ASCII);
    if (!found.equals(text)) {
      throw new IOException(
          "the table image is for another version or size: it has ["
              + found
              + "], not ["
              + text
              + "]");
    }
  }
}
