package io.batonkv.server.config;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.jr.ob.JSON;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;

/** The JSON that every command prints. It is pure ASCII, which is safe on any terminal. */
public final class Json {
  /**
   * Scripts search for {@code "healthy": true}, so a space follows a colon and none precedes it.
   */
  private static final Separators SEPARATORS =
      Separators.createDefaultInstance()
          .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
          .withObjectEmptySeparator("")
          .withArrayEmptySeparator("");

  private static final JsonFactory FACTORY =
      JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private static final JSON WRITER =
      JSON.builder(FACTORY)
          .enable(JSON.Feature.WRITE_NULL_PROPERTIES)
          .prettyPrinter(
              new DefaultPrettyPrinter(SEPARATORS)
                  .withArrayIndenter(DefaultIndenter.SYSTEM_LINEFEED_INSTANCE))
          .build();

  private static final JSON ONE_LINE =
      JSON.builder(FACTORY).enable(JSON.Feature.WRITE_NULL_PROPERTIES).build();

  private Json() {}

  public static Map<String, Object> parseObject(String text) throws IOException {
    return JSON.std.mapFrom(text);
  }

  /** As {@link #of}, on one line and with no spaces. */
  public static String line(Object value) throws IOException {
    return ONE_LINE.asString(value);
  }

  /** Writes maps, lists, strings, numbers and booleans. A map's entries keep their order. */
  public static String of(Object value) {
    try {
      return WRITER.asString(value);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
