package io.batonkv.transport.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** A node's answer to a request for a link: "+" and its ring file's name, or "-" and why not. */
final class Answer {
  private Answer() {}

  static byte[] granting(String name) {
    return ("+" + name).getBytes(UTF_8);
  }

  static byte[] refusing(String why) {
    return ("-" + why).getBytes(UTF_8);
  }

  /** Returns the name, or throws with the node's words. */
  static String decode(ByteBuffer answer) throws IOException {
    String text = UTF_8.decode(answer).toString();
    if (text.startsWith("-")) {
      throw new IOException("the node " + text.substring(1).replaceAll("\\p{Cc}", "?"));
    }
    if (!text.startsWith("+") || !Names.isFile(text.substring(1))) {
      throw new ProtocolException("an answer that names no ring file");
    }
    return text.substring(1);
  }
}
