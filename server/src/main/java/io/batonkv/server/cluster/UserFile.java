package io.batonkv.server.cluster;

import io.batonkv.protocol.access.Users;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.raft.SealedFile;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The users of a node that is alone, in {@code baton.users}: a {@link SealedFile} with the magic
 * {@code BATONUSR}, around their {@linkplain Users bytes}. A member's are in its map.
 */
final class UserFile {
  private static final String FILE = "baton.users";
  private static final FileHeader HEADER = new FileHeader("BATONUSR", 1);

  private UserFile() {}

  static Users read(@Nullable Disk disk) throws IOException {
    if (disk == null || !disk.names().contains(FILE)) {
      return Users.NONE;
    }
    try (Disk.File file = disk.open(FILE)) {
      byte[] bytes = FileStreams.from(file, 0).readNBytes(2 * Users.MAX_BYTES);
      return Users.decode(SealedFile.bodyOf(disk.path(FILE), HEADER, bytes));
    } catch (DamagedFileException e) {
      throw new IOException(
          disk.path(FILE) + " is damaged. It holds no data: delete it, and add the users again", e);
    }
  }

  static void write(@Nullable Disk disk, Users users) throws IOException {
    if (disk != null && !users.equals(Users.NONE)) {
      SealedFile.write(disk, FILE, HEADER, users.encode());
    } else if (disk != null && disk.names().contains(FILE)) {
      disk.delete(FILE);
      disk.syncNames();
    }
  }
}
