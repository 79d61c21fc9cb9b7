package io.batonkv.server.crash;

import java.io.IOException;

/** What a node was doing when it ended. */
enum Phase {
  /** Before it read its data, or between that and serving. */
  STARTING,
  RECOVERY,
  /** Writing its journals anew, for another number of workers. */
  REWRITE,
  SERVING,
  SNAPSHOT,
  STOPPING,
  /** Not a kill: the clean stop was completed. */
  STOPPED;

  /** Judges only by what the process left: its status, its output and its files. */
  static Phase of(KillableNode ended, int status, int workers) throws IOException {
    String err = ended.err();
    if (status == 0 && err.contains("stopping")) {
      return STOPPED;
    }
    if (status != KillableNode.KILLED || err.contains("ERROR")) {
      throw new AssertionError("the node failed, and ended with " + status + ":\n" + err);
    }
    if (err.contains("stopping")) {
      return STOPPING;
    }
    DataFiles files = new DataFiles(ended.data);
    if (ended.isReady()) {
      return files.showSnapshot() ? SNAPSHOT : SERVING;
    }
    if (err.contains("rewriting") && (files.journals() != workers || files.showSnapshot())) {
      return REWRITE;
    }
    return err.contains("recovering") && !err.contains("recovered") ? RECOVERY : STARTING;
  }
}
