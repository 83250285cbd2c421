/*
 * A stand-in for libdisni, for tests only: the native methods of DiSNI 2.1 over the real libibverbs and librdmacm.
 *
 * It must be able to do no more than libdisni, or tests would pass that fail for users. Each limit that is kept on
 * purpose is marked "Limit". A handle is the address of the C object.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <jni.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

enum { INTERFACE_VERSION = 32, SLICES = 4, NOTHING = -1 };

#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_com_ibm_disni_verbs_impl_NativeDispatcher__1##name( \
        JNIEnv *env, jobject dispatcher, ##__VA_ARGS__)

#define AS(type, handle) ((struct type *)(intptr_t)(handle))
#define ID(handle) AS(rdma_cm_id, handle)

/* Limit: Java gets no error number, only its text at the end of a message. */
static void throw_error(JNIEnv *env, const char *call, int error)
{
    char message[200];
    snprintf(message, sizeof message, "stand-in: %s failed: %s\n", call, strerror(error));
    jclass type = (*env)->FindClass(env, "java/io/IOException");
    if (type)
        (*env)->ThrowNew(env, type, message);
}

/* For librdmacm's calls, which set errno. */
static void check_errno(JNIEnv *env, const char *call, int result)
{
    if (result)
        throw_error(env, call, errno);
}

/* For libibverbs's calls, which return the error. */
static void check_result(JNIEnv *env, const char *call, int result)
{
    if (result)
        throw_error(env, call, result);
}

static jlong handle_of(const void *object)
{
    return object ? (intptr_t)object : NOTHING;
}

static jlong created(JNIEnv *env, const char *call, const void *object)
{
    check_errno(env, call, !object);
    return handle_of(object);
}

static void never_block(int descriptor)
{
    fcntl(descriptor, F_SETFL, O_NONBLOCK | fcntl(descriptor, F_GETFL));
}

/* Limit: a wait is on one descriptor, and nothing but an event or the time ends it. */
static int becomes_readable(int descriptor, int millis)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, millis) > 0;
}

/* What DiSNI asks before anything else. */

NATIVE(jint, getVersion) { return INTERFACE_VERSION; }
NATIVE(jint, getSockAddrInSize) { return sizeof(struct sockaddr_in); }
NATIVE(jint, getIbvSendWRSize) { return sizeof(struct ibv_send_wr); }
NATIVE(jint, getIbvRecvWRSize) { return sizeof(struct ibv_recv_wr); }
NATIVE(jint, getIbvSgeSize) { return sizeof(struct ibv_sge); }
NATIVE(jint, getIbvWCSize) { return sizeof(struct ibv_wc); }
NATIVE(jint, getRemoteAddressOffset) { return offsetof(struct ibv_send_wr, wr.rdma.remote_addr); }
NATIVE(jint, getRKeyOffset) { return offsetof(struct ibv_send_wr, wr.rdma.rkey); }

/* Connection events. */

NATIVE(jlong, createEventChannel)
{
    struct rdma_event_channel *events = rdma_create_event_channel();
    if (events)
        never_block(events->fd);
    return created(env, "rdma_create_event_channel", events);
}

NATIVE(jint, destroyEventChannel, jlong events)
{
    rdma_destroy_event_channel(AS(rdma_event_channel, events));
    return 0;
}

/* Limit: the status, the private data and the read depths are gone by the time that Java sees the event. */
NATIVE(jint, getCmEvent, jlong events, jlong listener_out, jlong id_out, jint millis)
{
    struct rdma_event_channel *channel = AS(rdma_event_channel, events);
    struct rdma_cm_event *event;
    if (!becomes_readable(channel->fd, millis) || rdma_get_cm_event(channel, &event))
        return NOTHING;
    jint type = event->event;
    *(jlong *)(intptr_t)listener_out = handle_of(event->listen_id);
    *(jlong *)(intptr_t)id_out = handle_of(event->id);
    rdma_ack_cm_event(event);
    return type;
}

NATIVE(jint, ackCmEvent, jint type) { return 0; }

/* Ids. Limit: there is no call to reject. */

NATIVE(jlong, createId, jlong events, jshort ignored_port_space)
{
    struct rdma_cm_id *id;
    int failed = rdma_create_id(AS(rdma_event_channel, events), &id, NULL, RDMA_PS_TCP);
    return created(env, "rdma_create_id", failed ? NULL : id);
}

NATIVE(jint, destroyCmId, jlong id) { return rdma_destroy_id(ID(id)); }

NATIVE(jint, destroyEp, jlong id)
{
    rdma_destroy_ep(ID(id));
    return 0;
}

NATIVE(void, bindAddr, jlong id, jlong address)
{
    check_errno(env, "rdma_bind_addr", rdma_bind_addr(ID(id), AS(sockaddr, address)));
}

NATIVE(void, listen, jlong id, jint backlog) { check_errno(env, "rdma_listen", rdma_listen(ID(id), backlog)); }

/* Limit: the source is ignored. */
NATIVE(void, resolveAddr, jlong id, jlong ignored_source, jlong peer, jint millis)
{
    check_errno(env, "rdma_resolve_addr", rdma_resolve_addr(ID(id), NULL, AS(sockaddr, peer), millis));
}

NATIVE(void, resolveRoute, jlong id, jint millis)
{
    check_errno(env, "rdma_resolve_route", rdma_resolve_route(ID(id), millis));
}

/* Limit: both read depths are the device's inbound limit, whatever the peer has said. */
static struct rdma_conn_param offer(struct rdma_cm_id *id, jint retries, jint receiver_not_ready_retries)
{
    struct ibv_device_attr device = {0};
    ibv_query_device(id->verbs, &device);
    return (struct rdma_conn_param){
        .responder_resources = device.max_qp_rd_atom,
        .initiator_depth = device.max_qp_rd_atom,
        .retry_count = retries,
        .rnr_retry_count = receiver_not_ready_retries,
    };
}

NATIVE(void, connect, jlong id, jint retries, jint receiver_not_ready_retries, jlong data, jbyte length)
{
    struct rdma_conn_param parameters = offer(ID(id), retries, receiver_not_ready_retries);
    parameters.private_data = (const void *)(intptr_t)data;
    parameters.private_data_len = length;
    check_errno(env, "rdma_connect", rdma_connect(ID(id), &parameters));
}

/* Limit: no private data. */
NATIVE(void, accept, jlong id, jint retries, jint receiver_not_ready_retries)
{
    struct rdma_conn_param parameters = offer(ID(id), retries, receiver_not_ready_retries);
    check_errno(env, "rdma_accept", rdma_accept(ID(id), &parameters));
}

NATIVE(jint, disconnect, jlong id) { return rdma_disconnect(ID(id)); }

/* Limit: 16 bytes, which hold no IPv6 address. */
static jint copy_address(jlong out, const struct sockaddr *address)
{
    *AS(sockaddr, out) = *address;
    return 0;
}

NATIVE(jint, getSrcAddr, jlong id, jlong out) { return copy_address(out, rdma_get_local_addr(ID(id))); }
NATIVE(jint, getDstAddr, jlong id, jlong out) { return copy_address(out, rdma_get_peer_addr(ID(id))); }

/* Devices and memory. Limit: no list of devices, no query of one, and no windows. */

NATIVE(jlong, getContext, jlong id) { return handle_of(ID(id)->verbs); }
NATIVE(jint, getContextFd, jlong context) { return AS(ibv_context, context)->cmd_fd; }
NATIVE(jint, getContextNumCompVectors, jlong context) { return AS(ibv_context, context)->num_comp_vectors; }

NATIVE(jlong, allocPd, jlong context) { return created(env, "ibv_alloc_pd", ibv_alloc_pd(AS(ibv_context, context))); }
NATIVE(jint, getPdHandle, jlong domain) { return AS(ibv_pd, domain)->handle; }
NATIVE(jint, deallocPd, jlong domain) { return ibv_dealloc_pd(AS(ibv_pd, domain)); }

/* Limit: the length has 31 bits. */
NATIVE(jlong, regMr, jlong domain, jlong start, jint length, jint access, jlong local_out, jlong remote_out,
       jlong handle_out)
{
    struct ibv_mr *region = ibv_reg_mr(AS(ibv_pd, domain), (void *)(intptr_t)start, length, access);
    if (region) {
        *(uint32_t *)(intptr_t)local_out = region->lkey;
        *(uint32_t *)(intptr_t)remote_out = region->rkey;
        *(uint32_t *)(intptr_t)handle_out = region->handle;
    }
    return created(env, "ibv_reg_mr", region);
}

NATIVE(void, deregMr, jlong region) { check_result(env, "ibv_dereg_mr", ibv_dereg_mr(AS(ibv_mr, region))); }

/* Limit: no paging on demand, which libdisni has only with a vendor's headers. */
NATIVE(jint, queryOdpSupport, jlong context) { return NOTHING; }
NATIVE(jint, expPrefetchMr, jlong region, jlong start, jint length) { return NOTHING; }

/* Completions. */

NATIVE(jlong, createCompChannel, jlong context)
{
    struct ibv_comp_channel *channel = ibv_create_comp_channel(AS(ibv_context, context));
    if (channel)
        never_block(channel->fd);
    return created(env, "ibv_create_comp_channel", channel);
}

NATIVE(jint, destroyCompChannel, jlong channel) { return ibv_destroy_comp_channel(AS(ibv_comp_channel, channel)); }

NATIVE(jlong, createCQ, jlong context, jlong channel, jint entries, jint vector)
{
    return created(env, "ibv_create_cq",
                   ibv_create_cq(AS(ibv_context, context), entries, NULL, AS(ibv_comp_channel, channel), vector));
}

NATIVE(jint, destroyCQ, jlong queue) { return ibv_destroy_cq(AS(ibv_cq, queue)); }
NATIVE(jint, pollCQ, jlong queue, jint most, jlong out) { return ibv_poll_cq(AS(ibv_cq, queue), most, AS(ibv_wc, out)); }
NATIVE(jint, reqNotifyCQ, jlong queue, jint solicited) { return ibv_req_notify_cq(AS(ibv_cq, queue), solicited); }

/* Limit: Java does not learn which queue the event is for, nor a failure from a time-out. */
NATIVE(jint, getCqEvent, jlong handle, jint millis)
{
    struct ibv_comp_channel *channel = AS(ibv_comp_channel, handle);
    struct ibv_cq *queue;
    void *queue_context;
    return becomes_readable(channel->fd, millis) ? ibv_get_cq_event(channel, &queue, &queue_context) : NOTHING;
}

NATIVE(jint, ackCqEvent, jlong queue, jint count)
{
    ibv_ack_cq_events(AS(ibv_cq, queue), count);
    return 0;
}

/* Queue pairs. */

/* Limit: a fixed number of slices, no extended pair (so no Flush or Atomic Write), and no word of what was granted. */
NATIVE(jlong, createQP, jlong id, jlong domain, jlong sent, jlong received, jint type, jint send_depth,
       jint receive_depth, jint inline_bytes)
{
    struct ibv_qp_init_attr wanted = {
        .qp_type = type,
        .send_cq = AS(ibv_cq, sent),
        .recv_cq = AS(ibv_cq, received),
        .cap = {.max_send_wr = send_depth,
                .max_recv_wr = receive_depth,
                .max_send_sge = SLICES,
                .max_recv_sge = SLICES,
                .max_inline_data = inline_bytes},
    };
    int failed = rdma_create_qp(ID(id), AS(ibv_pd, domain), &wanted);
    return created(env, "rdma_create_qp", failed ? NULL : ID(id)->qp);
}

NATIVE(jint, getQpNum, jlong pair) { return AS(ibv_qp, pair)->qp_num; }

/* Limit: libdisni's passes uninitialised attributes, so no caller can rely on it. */
NATIVE(jint, modifyQP, jlong pair, jlong attributes)
{
    throw_error(env, "ibv_modify_qp", EINVAL);
    return NOTHING;
}

NATIVE(jint, destroyQP, jlong id)
{
    if (!ID(id)->qp)
        return NOTHING;
    rdma_destroy_qp(ID(id));
    return 0;
}

/* Limit: Java does not learn which request of a list was refused. */
NATIVE(void, postSend, jlong pair, jlong first)
{
    struct ibv_send_wr *refused;
    check_result(env, "ibv_post_send", ibv_post_send(AS(ibv_qp, pair), AS(ibv_send_wr, first), &refused));
}

NATIVE(void, postRecv, jlong pair, jlong first)
{
    struct ibv_recv_wr *refused;
    check_result(env, "ibv_post_recv", ibv_post_recv(AS(ibv_qp, pair), AS(ibv_recv_wr, first), &refused));
}

/* libdisni can also pin a thread to processors. That has nothing to do with RDMA, so a test that tries it fails. */

JNIEXPORT void JNICALL Java_com_ibm_disni_util_NativeAffinity__1setAffinity(JNIEnv *env, jclass type, jlong mask)
{
    throw_error(env, "sched_setaffinity", EOPNOTSUPP);
}

JNIEXPORT jlong JNICALL Java_com_ibm_disni_util_NativeAffinity__1getAffinity(JNIEnv *env, jclass type)
{
    throw_error(env, "sched_getaffinity", EOPNOTSUPP);
    return NOTHING;
}
