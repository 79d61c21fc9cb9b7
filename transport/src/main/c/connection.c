/* Connection ids: addresses, routes, connecting, accepting and tearing down. */
#include <netinet/in.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#include "dispatcher.h"

/* Throws when `function`, which follows librdmacm's "-1 and errno" convention, fails. */
#define CHECKED(function, ...)                            \
  do {                                                    \
    if (UNINTERRUPTED(function(__VA_ARGS__), -1) != 0) {  \
      throw_io(env, errno, #function);                    \
    }                                                     \
  } while (0)

/*
 * The two RDMA_MAX values ask for as many READs in flight as the device allows. On accepting,
 * librdmacm also lowers them to what the peer offered, so unlike NICs agree.
 */
static struct rdma_conn_param connection_parameters(jint retries, jint rnr_retries) {
  return (struct rdma_conn_param){
      .initiator_depth = RDMA_MAX_INIT_DEPTH,
      .responder_resources = RDMA_MAX_RESP_RES,
      .retry_count = (uint8_t)retries,
      .rnr_retry_count = (uint8_t)rnr_retries,
  };
}

/* DiSNI has room for IPv4 only, and reads any other result as "no address". */
static jint copy_address(const struct sockaddr *address, jlong out) {
  if (address->sa_family != AF_INET && address->sa_family != AF_UNSPEC) {
    return -1;
  }
  memcpy(to_pointer(out), address, sizeof(struct sockaddr_in));
  return 0;
}

DISPATCHER(jlong, createId, jlong channel, jshort port_space) {
  struct rdma_cm_id *id = NULL;
  CHECKED(rdma_create_id, to_pointer(channel), &id, NULL, (enum rdma_port_space)port_space);
  return to_handle(id);
}

DISPATCHER(void, bindAddr, jlong id, jlong address) {
  CHECKED(rdma_bind_addr, to_pointer(id), to_pointer(address));
}

DISPATCHER(void, listen, jlong id, jint backlog) { CHECKED(rdma_listen, to_pointer(id), backlog); }

DISPATCHER(void, resolveAddr, jlong id, jlong source, jlong destination, jint timeout_ms) {
  CHECKED(rdma_resolve_addr, to_pointer(id), to_pointer(source), to_pointer(destination),
          timeout_ms);
}

DISPATCHER(void, resolveRoute, jlong id, jint timeout_ms) {
  CHECKED(rdma_resolve_route, to_pointer(id), timeout_ms);
}

DISPATCHER(void, connect, jlong id, jint retries, jint rnr_retries, jlong private_data,
           jbyte private_data_length) {
  struct rdma_conn_param parameters = connection_parameters(retries, rnr_retries);
  parameters.private_data = to_pointer(private_data);
  parameters.private_data_len = (uint8_t)private_data_length;
  CHECKED(rdma_connect, to_pointer(id), &parameters);
}

DISPATCHER(void, accept, jlong id, jint retries, jint rnr_retries) {
  struct rdma_conn_param parameters = connection_parameters(retries, rnr_retries);
  CHECKED(rdma_accept, to_pointer(id), &parameters);
}

DISPATCHER(jint, disconnect, jlong id) {
  return UNINTERRUPTED(rdma_disconnect(to_pointer(id)), -1);
}

DISPATCHER(jint, destroyCmId, jlong id) { return rdma_destroy_id(to_pointer(id)); }

DISPATCHER(jint, destroyEp, jlong id) {
  rdma_destroy_ep(to_pointer(id));
  return 0;
}

DISPATCHER(jint, getSrcAddr, jlong id, jlong out) {
  return copy_address(rdma_get_local_addr(to_pointer(id)), out);
}

DISPATCHER(jint, getDstAddr, jlong id, jlong out) {
  return copy_address(rdma_get_peer_addr(to_pointer(id)), out);
}

/* Binding to loopback or the wildcard succeeds without a device; Java would wrap the null. */
DISPATCHER(jlong, getContext, jlong id_handle) {
  const struct rdma_cm_id *id = to_pointer(id_handle);
  if (id->verbs == NULL) {
    throw_io(env, ENODEV, "the connection id's address belongs to no RDMA device");
  }
  return to_handle(id->verbs);
}
