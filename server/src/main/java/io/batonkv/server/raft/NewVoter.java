package io.batonkv.server.raft;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.util.LifeCycle;

/**
 * Lets a server vote that Ratis holds to be still starting. Ratis keeps a new voter so until the
 * leader's first append after the change of voters has begun. If the leader loses its term just
 * then, every candidate needs that server's vote, and only a leader could let it give one. In Raft
 * a server votes whether or not it knows itself to be a voter.
 *
 * <p>This is the one class that reaches into Ratis, so read it against any new version.
 */
final class NewVoter {
  private NewVoter() {}

  /**
   * Does what that append would have. If no leader then appears, the server stops as if removed.
   */
  static void letVote(RaftServer.Division division) throws IOException {
    if (division.getInfo().getLifeCycleState() != LifeCycle.State.STARTING) {
      return;
    }
    try {
      LifeCycle lifeCycle = (LifeCycle) field(division, "lifeCycle");
      Object role = field(division, "role");
      Method follow =
          role.getClass()
              .getDeclaredMethod("startFollowerState", division.getClass(), Object.class);
      follow.setAccessible(true);
      synchronized (division) {
        if (lifeCycle.compareAndTransition(LifeCycle.State.STARTING, LifeCycle.State.RUNNING)) {
          follow.invoke(role, division, "asked for its vote");
        }
      }
    } catch (ReflectiveOperationException e) {
      throw new IOException("this version of Ratis is not the one that Baton was built for", e);
    }
  }

  private static Object field(Object of, String name) throws ReflectiveOperationException {
    Field field = of.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(of);
  }
}
