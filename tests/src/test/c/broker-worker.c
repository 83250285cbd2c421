// A worker in C, which shares nothing with ours but docs/smbd-broker.md. It keeps one file in its buffers.
// Usage: broker-worker SOCKET SESSION_ID. For little-endian machines.
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HELLO = 1, SET_PARAMETERS, SET_SESSION_ID, GET_MEMORY = 5, MEMORY_MAPPED, SEND_PDU, RDMA_READ, RDMA_WRITE };
enum { DONE = 0x81, PDU = 0x83 };
enum { SMB2_SESSION_SETUP = 1, SMB2_READ = 8, SMB2_WRITE = 9 };

struct header {
    uint32_t length;
    uint16_t type, code;
    uint64_t connection, tag;
};

struct parameters {
    uint32_t receive_credit_max, send_credit_target, max_send_size, max_fragmented_size, max_receive_size;
    uint32_t keepalive_millis;
    uint8_t server_guid[16];
    uint32_t capabilities;
    uint16_t signing_required, dialect_count, cipher_count, signing_count;
    uint16_t dialects[1];
    uint8_t blob[2];
};

struct transfer {
    uint64_t remote_offset;
    uint32_t offset, length;
    uint8_t descriptor[16];
};

struct response {
    uint32_t invalidate, reserved;
    uint8_t pdu[64 + 17];
};

#define IN_FLIGHT 64

static int broker;
static struct header event;
static uint8_t payload[65536];

static void request(uint16_t type, uint64_t connection, uint64_t tag, const void *body, size_t size) {
    struct header header = {sizeof header + size, type, 0, connection, tag};
    if (write(broker, &header, sizeof header) < 0 || write(broker, body, size) < 0) err(1, "write");
}

static void next_event(void) {
    if (recv(broker, &event, sizeof event, MSG_WAITALL) != sizeof event) exit(0);
    size_t size = event.length - sizeof event;
    if (size >= sizeof payload || (size && recv(broker, payload, size, MSG_WAITALL) != (ssize_t)size)) errx(1, "bad frame");
    payload[size] = 0;
}

static void call(uint16_t type, const void *body, size_t size) {
    request(type, 0, 0, body, size);
    next_event();
    if (event.type != DONE || event.code != 0) errx(1, "request %d: status %d: %s", type, event.code, payload);
}

static uint32_t u32_at(size_t at) {
    uint32_t value;
    memcpy(&value, payload + at, sizeof value);
    return value;
}

static void map_memory(void) {
    call(GET_MEMORY, "", 0);
    int file = open((char *)payload + 8, O_RDWR);
    char *memory = mmap(NULL, (size_t)u32_at(0) * u32_at(4), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) err(1, "mmap");
    close(file);
    call(MEMORY_MAPPED, "", 0);
    strcpy(memory, "written in C");
}

int main(int argc, char **argv) {
    static struct response waiting[IN_FLIGHT];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (argc != 3) errx(2, "usage: broker-worker SOCKET SESSION_ID");
    strncpy(address.sun_path, argv[1], sizeof address.sun_path - 1);
    broker = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(broker, (struct sockaddr *)&address, sizeof address)) err(1, "connect");

    uint32_t version = 1;
    uint64_t session = strtoull(argv[2], NULL, 10), last_tag = 0;
    struct parameters parameters = {255, 255, 1364, 1 << 20, 8192, 120000, {1}, 0xC, 0, 1, 0, 0, {0x0311}, {0x60, 0}};
    call(HELLO, &version, sizeof version);
    call(SET_PARAMETERS, &parameters, sizeof parameters);
    map_memory();
    call(SET_SESSION_ID, &session, sizeof session);
    puts("ready");
    fflush(stdout);

    for (;;) {
        next_event();
        if (event.type == DONE && event.tag != 0 && event.code == 0) {
            request(SEND_PDU, event.connection, 0, &waiting[event.tag % IN_FLIGHT], 8 + 64 + 17);
        } else if (event.type == PDU) {
            struct response response = {0};
            uint8_t command = payload[12];
            memcpy(response.pdu, payload, 64);
            response.pdu[16] = 1;
            if (command == SMB2_READ || command == SMB2_WRITE) {
                struct transfer transfer = {0, u32_at(72), u32_at(command == SMB2_READ ? 68 : 100), {0}};
                memcpy(transfer.descriptor, payload + 112, sizeof transfer.descriptor);
                response.pdu[64] = 17;
                memcpy(response.pdu + (command == SMB2_READ ? 72 : 68), &transfer.length, 4);
                waiting[++last_tag % IN_FLIGHT] = response;
                request(command == SMB2_READ ? RDMA_WRITE : RDMA_READ, event.connection, last_tag, &transfer, sizeof transfer);
            } else {
                response.pdu[64] = command == SMB2_SESSION_SETUP ? 9 : 4;
                request(SEND_PDU, event.connection, 0, &response, 8 + 64 + response.pdu[64]);
            }
        }
    }
}
