/* The native methods of NicOptions: what a real NIC and network need, and DiSNI has no call for. */
#include <rdma/rdma_cma.h>

#include "dispatcher.h"

#define NIC_OPTIONS(type, name, ...)                                       \
  JNIEXPORT type JNICALL Java_io_batonkv_transport_rdma_NicOptions_##name( \
      JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused)), ##__VA_ARGS__)

/* The values of enum ibv_mtu count doublings, from 1 for 256 bytes. */
static jint mtu_bytes(unsigned mtu) {
  return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128 << mtu : 0;
}

static int set_byte_option(jlong id, int name, jint value) {
  uint8_t byte = (uint8_t)value;
  return UNINTERRUPTED(rdma_set_option(to_pointer(id), RDMA_OPTION_ID, name, &byte, 1), -1);
}

NIC_OPTIONS(jint, relaxedOrderingFlag) { return IBV_ACCESS_RELAXED_ORDERING; }

NIC_OPTIONS(void, setTypeOfService, jlong id, jint value) {
  if (set_byte_option(id, RDMA_OPTION_ID_TOS, value) != 0) {
    throw_io(env, errno, "rdma_set_option for traffic class %d", value);
  }
}

/* A kernel from before this option keeps its own time-out, with which the link still works. */
NIC_OPTIONS(void, setAckTimeout, jlong id, jint exponent) {
  if (set_byte_option(id, RDMA_OPTION_ID_ACK_TIMEOUT, exponent) != 0 && errno != ENOSYS) {
    throw_io(env, errno, "rdma_set_option for the ACK time-out");
  }
}

NIC_OPTIONS(jint, queryPortMtu, jlong id_handle) {
  const struct rdma_cm_id *id = to_pointer(id_handle);
  struct ibv_port_attr port;
  return ibv_query_port(id->verbs, id->port_num, &port) == 0 ? mtu_bytes(port.active_mtu) : 0;
}

NIC_OPTIONS(jint, queryRouteMtu, jlong id_handle) {
  const struct rdma_cm_id *id = to_pointer(id_handle);
  return id->route.num_paths > 0 ? mtu_bytes(id->route.path_rec->mtu) : 0;
}

NIC_OPTIONS(void, queryPath, jlong qp, jintArray out) {
  struct ibv_qp_attr attributes;
  struct ibv_qp_init_attr unused;
  int error = ibv_query_qp(to_pointer(qp), &attributes,
                           IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_TIMEOUT, &unused);
  if (error != 0) {
    throw_io(env, error, "ibv_query_qp");
    return;
  }
  const jint values[] = {mtu_bytes(attributes.path_mtu), attributes.ah_attr.grh.traffic_class,
                         attributes.timeout};
  (*env)->SetIntArrayRegion(env, out, 0, sizeof values / sizeof *values, values);
}
