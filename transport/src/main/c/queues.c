/* Queue pairs and completion queues, with the data path: posting and polling. */
#include <rdma/rdma_cma.h>

#include "dispatcher.h"

/* DiSNI does not pass the caller's wish. Its own library gives four, so callers count on four. */
enum { SGES_PER_REQUEST = 4 };

static uint32_t sges_per_request(struct ibv_context *context) {
  struct ibv_device_attr device;
  if (ibv_query_device(context, &device) == 0 && device.max_sge < SGES_PER_REQUEST) {
    return (uint32_t)device.max_sge;
  }
  return SGES_PER_REQUEST;
}

DISPATCHER(jlong, createQP, jlong id_handle, jlong pd_handle, jlong send_cq, jlong receive_cq,
           jint type, jint max_sends, jint max_receives, jint max_inline_bytes) {
  struct rdma_cm_id *id = to_pointer(id_handle);
  struct ibv_pd *pd = to_pointer(pd_handle);
  uint32_t sges = sges_per_request(pd->context);
  struct ibv_qp_init_attr attributes = {
      .send_cq = to_pointer(send_cq),
      .recv_cq = to_pointer(receive_cq),
      .cap = {.max_send_wr = (uint32_t)max_sends,
              .max_recv_wr = (uint32_t)max_receives,
              .max_send_sge = sges,
              .max_recv_sge = sges,
              .max_inline_data = (uint32_t)max_inline_bytes},
      .qp_type = (enum ibv_qp_type)type,
      /* Each request says whether it wants a completion, which allows selective signalling. */
      .sq_sig_all = 0,
  };
  if (UNINTERRUPTED(rdma_create_qp(id, pd, &attributes), -1) != 0) {
    throw_io(env, errno, "rdma_create_qp for %d sends, %d receives and %d inline bytes", max_sends,
             max_receives, max_inline_bytes);
    return 0;
  }
  return to_handle(id->qp);
}

/* DiSNI passes neither attributes nor a mask, and success would claim a change never made. */
DISPATCHER(jint, modifyQP, jlong qp, jlong attributes) {
  (void)qp;
  (void)attributes;
  throw_io(env, EOPNOTSUPP, "ibv_modify_qp, to which DiSNI passes no attributes");
  return -1;
}

DISPATCHER(jint, getQpNum, jlong qp) {
  return (jint)((const struct ibv_qp *)to_pointer(qp))->qp_num;
}

DISPATCHER(jint, destroyQP, jlong id) {
  rdma_destroy_qp(to_pointer(id));
  return 0;
}

DISPATCHER(jlong, createCQ, jlong context, jlong channel, jint entries, jint vector) {
  struct ibv_cq *cq = UNINTERRUPTED(
      ibv_create_cq(to_pointer(context), entries, NULL, to_pointer(channel), vector), NULL);
  if (cq == NULL) {
    throw_io(env, errno, "ibv_create_cq of %d entries", entries);
  }
  return to_handle(cq);
}

DISPATCHER(jint, destroyCQ, jlong cq) { return ibv_destroy_cq(to_pointer(cq)); }

DISPATCHER(jint, reqNotifyCQ, jlong cq, jint solicited_only) {
  int error = ibv_req_notify_cq(to_pointer(cq), solicited_only);
  if (error != 0) {
    throw_io(env, error, "ibv_req_notify_cq");
  }
  return error;
}

/* A failed post is never repeated: the first requests of its chain may already be under way. */
DISPATCHER(void, postSend, jlong qp, jlong requests) {
  struct ibv_send_wr *refused;
  int error = ibv_post_send(to_pointer(qp), to_pointer(requests), &refused);
  if (error != 0) {
    throw_io(env, error, "ibv_post_send");
  }
}

DISPATCHER(void, postRecv, jlong qp, jlong requests) {
  struct ibv_recv_wr *refused;
  int error = ibv_post_recv(to_pointer(qp), to_pointer(requests), &refused);
  if (error != 0) {
    throw_io(env, error, "ibv_post_recv");
  }
}

DISPATCHER(jint, pollCQ, jlong cq, jint max_completions, jlong completions) {
  int count = ibv_poll_cq(to_pointer(cq), max_completions, to_pointer(completions));
  if (count < 0) {
    /* The result is a provider's own code, not an error number. */
    throw_io(env, EIO, "ibv_poll_cq returned %d", count);
  }
  return count;
}
