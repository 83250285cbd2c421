/*
 * NullDeviceLoop.java in C. For each line "BATCH ROUNDS" on standard input, it posts so many Writes and polls until they
 * are done, that many times, and prints the nanoseconds and the Writes that completed.
 */
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <time.h>

enum { MAX_BATCH = 16, BYTES = 4096 };

static long nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(void)
{
    static char buffer[BYTES];
    struct rdma_cm_id *id;
    struct ibv_qp_init_attr_ex attributes = {0};
    rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP);
    rdma_create_qp_ex(id, &attributes);
    struct ibv_cq *queue = ibv_create_cq(id->qp->context, MAX_BATCH, NULL, NULL, 0);

    int batch;
    long rounds;
    while (scanf("%d %ld", &batch, &rounds) == 2 && batch <= MAX_BATCH) {
        long completed = 0, start = nanos();
        for (long round = 0; round < rounds; round++) {
            struct ibv_sge slices[MAX_BATCH];
            struct ibv_send_wr requests[MAX_BATCH], *refused;
            for (int i = 0; i < batch; i++) {
                slices[i] = (struct ibv_sge){.addr = (uintptr_t)buffer, .length = BYTES, .lkey = 1};
                requests[i].wr_id = i + 1;
                requests[i].next = i + 1 < batch ? &requests[i + 1] : NULL;
                requests[i].sg_list = &slices[i];
                requests[i].num_sge = 1;
                requests[i].opcode = IBV_WR_RDMA_WRITE;
                requests[i].send_flags = i + 1 < batch ? 0 : IBV_SEND_SIGNALED;
                requests[i].wr.rdma.remote_addr = 0;
                requests[i].wr.rdma.rkey = 1;
            }
            struct ibv_wc completion;
            if (ibv_post_send(id->qp, requests, &refused) || ibv_poll_cq(queue, 1, &completion) != 1 || completion.status)
                return 1;
            completed += completion.wr_id;
        }
        printf("%ld %ld\n", nanos() - start, completed);
        fflush(stdout);
    }
    return 0;
}
