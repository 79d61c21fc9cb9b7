/* The methods of Baton's DatagramVerbs: unconnected queue pairs and address handles. */
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <string.h>

#include "dispatcher.h"

#define DATAGRAM_VERB(type, name, ...)                                          \
  JNIEXPORT type JNICALL Java_io_batonkv_transport_rdma_DatagramVerbs_##name(   \
      JNIEnv *env __attribute__((unused)), jclass class __attribute__((unused)), ##__VA_ARGS__)

enum { PARTITION_SHIFT = 8 };

/* What the connection manager would give the id's own queue pair on its way to that state. */
static bool attributes_of(JNIEnv *env, jlong id, enum ibv_qp_state state, struct ibv_qp_attr *out) {
  int mask;
  memset(out, 0, sizeof *out);
  out->qp_state = state;
  if (UNINTERRUPTED(rdma_init_qp_attr(to_pointer(id), out, &mask), -1) != 0) {
    throw_io(env, errno, "rdma_init_qp_attr");
    return false;
  }
  return true;
}

static bool move_to(JNIEnv *env, jlong qp, enum ibv_qp_state state, struct ibv_qp_attr *attributes,
                    int mask) {
  attributes->qp_state = state;
  int error = UNINTERRUPTED(ibv_modify_qp(to_pointer(qp), attributes, IBV_QP_STATE | mask), EINTR);
  if (error != 0) {
    throw_io(env, error, "ibv_modify_qp to state %d", state);
  }
  return error == 0;
}

DATAGRAM_VERB(void, probe) {}

DATAGRAM_VERB(jint, maxDepth, jlong id_handle) {
  const struct rdma_cm_id *id = to_pointer(id_handle);
  struct ibv_device_attr device;
  int error = ibv_query_device(id->verbs, &device);
  if (error != 0) {
    throw_io(env, error, "ibv_query_device");
    return 0;
  }
  return device.max_qp_wr < device.max_cqe / 2 ? device.max_qp_wr : device.max_cqe / 2;
}

DATAGRAM_VERB(jint, attachmentOf, jlong id) {
  struct ibv_qp_attr attributes;
  if (!attributes_of(env, id, IBV_QPS_INIT, &attributes)) {
    return 0;
  }
  return attributes.pkey_index << PARTITION_SHIFT | attributes.port_num;
}

DATAGRAM_VERB(jlong, createQueuePair, jlong pd, jlong cq, jint depth, jint inline_bytes) {
  struct ibv_qp_init_attr attributes = {
      .send_cq = to_pointer(cq),
      .recv_cq = to_pointer(cq),
      .cap = {.max_send_wr = (uint32_t)depth,
              .max_recv_wr = (uint32_t)depth,
              .max_send_sge = 1,
              .max_recv_sge = 2,
              .max_inline_data = (uint32_t)inline_bytes},
      .qp_type = IBV_QPT_UD,
  };
  struct ibv_qp *qp = UNINTERRUPTED(ibv_create_qp(to_pointer(pd), &attributes), NULL);
  if (qp == NULL) {
    throw_io(env, errno, "ibv_create_qp for %d datagrams", depth);
  }
  return to_handle(qp);
}

DATAGRAM_VERB(void, reset, jlong qp, jint attachment, jint qkey) {
  struct ibv_qp_attr attributes = {
      .port_num = (uint8_t)attachment,
      .pkey_index = (uint16_t)(attachment >> PARTITION_SHIFT),
      .qkey = (uint32_t)qkey,
  };
  if (move_to(env, qp, IBV_QPS_RESET, &attributes, 0) &&
      move_to(env, qp, IBV_QPS_INIT, &attributes, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY) &&
      move_to(env, qp, IBV_QPS_RTR, &attributes, 0)) {
    move_to(env, qp, IBV_QPS_RTS, &attributes, IBV_QP_SQ_PSN);
  }
}

/* This and destroyHandle fail only when the device has gone, and has taken the object with it. */
DATAGRAM_VERB(void, destroyQueuePair, jlong qp) { ibv_destroy_qp(to_pointer(qp)); }

DATAGRAM_VERB(jbyteArray, routeOf, jlong id) {
  struct ibv_qp_attr attributes;
  if (!attributes_of(env, id, IBV_QPS_RTR, &attributes)) {
    return NULL;
  }
  /* Each connection has a label of its own, which would keep them from sharing a handle. */
  attributes.ah_attr.grh.flow_label = 0;
  jbyteArray route = (*env)->NewByteArray(env, sizeof attributes.ah_attr);
  if (route != NULL) {
    (*env)->SetByteArrayRegion(env, route, 0, sizeof attributes.ah_attr,
                               (const jbyte *)&attributes.ah_attr);
  }
  return route;
}

DATAGRAM_VERB(jlong, createHandle, jlong pd, jbyteArray route) {
  struct ibv_ah_attr attributes;
  (*env)->GetByteArrayRegion(env, route, 0, sizeof attributes, (jbyte *)&attributes);
  struct ibv_ah *handle = UNINTERRUPTED(ibv_create_ah(to_pointer(pd), &attributes), NULL);
  if (handle == NULL) {
    throw_io(env, errno, "ibv_create_ah");
  }
  return to_handle(handle);
}

DATAGRAM_VERB(void, destroyHandle, jlong handle) { ibv_destroy_ah(to_pointer(handle)); }
