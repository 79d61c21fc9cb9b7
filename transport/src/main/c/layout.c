/* What the Java side must know to lay out rdma-core's structs in its own memory. */
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stddef.h>

#include "dispatcher.h"

/* DiSNI 2.1 refuses a library that reports any other number. */
enum { DISNI_INTERFACE_VERSION = 32 };

DISPATCHER(jint, getVersion) { return DISNI_INTERFACE_VERSION; }

DISPATCHER(jint, getSockAddrInSize) { return sizeof(struct sockaddr_in); }

DISPATCHER(jint, getIbvRecvWRSize) { return sizeof(struct ibv_recv_wr); }

DISPATCHER(jint, getIbvSendWRSize) { return sizeof(struct ibv_send_wr); }

DISPATCHER(jint, getIbvSgeSize) { return sizeof(struct ibv_sge); }

DISPATCHER(jint, getIbvWCSize) { return sizeof(struct ibv_wc); }

DISPATCHER(jint, getRemoteAddressOffset) {
  return offsetof(struct ibv_send_wr, wr.rdma.remote_addr);
}

DISPATCHER(jint, getRKeyOffset) { return offsetof(struct ibv_send_wr, wr.rdma.rkey); }
