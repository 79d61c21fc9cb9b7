package io.batonkv.transport.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A node's answer to a request for a link: "+", its ring file's name and, for a sealed file, a
 * space and the node's descriptor of it; or "-" and why not.
 */
record RingAnswer(String name, int descriptor) {
  /** In place of a descriptor, for a file that lies beside the region. */
  static final int NAMED = -1;

  private static final Pattern GRANT = Pattern.compile("\\+(\\w+)(?: (\\d{1,9}))?");

  static byte[] refusing(String why) {
    return ("-" + why).getBytes(UTF_8);
  }

  /** Throws a refusal, with the node's words. */
  static RingAnswer decode(ByteBuffer answer) throws IOException {
    String text = UTF_8.decode(answer).toString();
    if (text.startsWith("-")) {
      throw new IOException("the node " + text.substring(1).replaceAll("\\p{Cc}", "?"));
    }
    Matcher grant = GRANT.matcher(text);
    if (!grant.matches() || !ShmFileNames.isFile(grant.group(1))) {
      throw new ProtocolException("an answer that names no ring file");
    }
    String descriptor = grant.group(2);
    return new RingAnswer(
        grant.group(1), descriptor == null ? NAMED : Integer.parseInt(descriptor));
  }

  byte[] encode() {
    return ("+" + name + (descriptor == NAMED ? "" : " " + descriptor)).getBytes(UTF_8);
  }

  Path file(ShmOffer offer) {
    return descriptor == NAMED
        ? offer.region().resolveSibling(name)
        : offer.descriptor().sibling(descriptor).path();
  }
}
