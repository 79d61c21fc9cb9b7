package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;

/** Puts the verbs' status codes into words. */
final class VerbsErrors {
  static final int SUCCESS = 0;
  private static final IbvWC.IbvWcStatus[] STATUSES = IbvWC.IbvWcStatus.values();

  private VerbsErrors() {}

  static IOException ofEvent(EventType type, String peer) {
    return switch (type) {
      case RDMA_CM_EVENT_DISCONNECTED -> peerClosed();
      case RDMA_CM_EVENT_ADDR_ERROR ->
          new IOException(
              "cannot resolve the RDMA address " + peer + ": no local RDMA device reaches it");
      case RDMA_CM_EVENT_ROUTE_ERROR -> new IOException("cannot resolve an RDMA route to " + peer);
      case RDMA_CM_EVENT_REJECTED ->
          new IOException(
              "the RDMA connection was rejected by "
                  + peer
                  + "; if a node runs there, see its log");
      case RDMA_CM_EVENT_UNREACHABLE -> new IOException(peer + " does not answer on RDMA");
      case RDMA_CM_EVENT_DEVICE_REMOVAL -> deviceRemoved();
      default -> new IOException("the RDMA connection with " + peer + " failed: " + type);
    };
  }

  static IOException deviceRemoved() {
    return new IOException("the RDMA device was removed");
  }

  static IOException ofCompletion(int status, int messageBytes) {
    if (status >= STATUSES.length) {
      return new IOException("a work request failed with status " + status);
    }
    return switch (STATUSES[status]) {
      case IBV_WC_WR_FLUSH_ERR -> peerClosed();
      case IBV_WC_RETRY_EXC_ERR -> new IOException("the peer's RDMA device stopped answering");
      case IBV_WC_LOC_LEN_ERR ->
          new ProtocolException("a message of over " + messageBytes + " bytes");
      case IBV_WC_REM_ACCESS_ERR -> new ProtocolException("the peer refused access to its memory");
      default -> new IOException("a work request failed: " + STATUSES[status]);
    };
  }

  private static IOException peerClosed() {
    return new EOFException("the peer closed the connection");
  }
}
