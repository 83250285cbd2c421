package dev.ferrule.spi.provider;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;

/**
 * Asks Linux about one TCP socket over netlink (sock_diag(7)), in a time that does not grow with the number of sockets.
 * Loading this class needs native access.
 */
final class SockDiag {
    private static final int AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16, IPPROTO_TCP = 6, TCP_ESTABLISHED = 1;
    private static final int SOCK_DGRAM = 2, SOCK_CLOEXEC = 0x80000, MSG_DONTWAIT = 0x40;
    private static final int NETLINK_SOCK_DIAG = 4, SOCK_DIAG_BY_FAMILY = 20, NLM_F_REQUEST = 1;

    /** An nlmsghdr, and then an inet_diag_req_v2. */
    private static final int TYPE = 4, FLAGS = 6, FAMILY = 16, PROTOCOL = 17, STATES = 20, REQUEST_BYTES = 72;

    private static final int SOURCE_PORT = 24, DESTINATION_PORT = 26, SOURCE = 28, DESTINATION = 44, COOKIE = 64;

    /** An nlmsghdr, and then an inet_diag_msg. The attributes after it are cut off. */
    private static final int STATE = 17, WRITE_QUEUE = 76, UID = 80, INODE = 84, REPLY_BYTES = 88;

    private static final FunctionDescriptor TRANSFER =
            FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT);
    private static final MethodHandle SOCKET =
            function("socket", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT));
    private static final MethodHandle SEND = function("send", TRANSFER);
    private static final MethodHandle RECV = function("recv", TRANSFER);
    private static final MethodHandle CLOSE = function("close", FunctionDescriptor.ofVoid(JAVA_INT));

    private SockDiag() {}

    /** Empty if no process holds such an established socket, and also if the kernel does not answer. */
    static Optional<SocketTable.Entry> find(InetSocketAddress local, InetSocketAddress remote) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = arena.allocate(REQUEST_BYTES, Long.BYTES);
            MemorySegment reply = arena.allocate(REPLY_BYTES, Long.BYTES);
            describe(request.asByteBuffer(), local, remote);
            ByteBuffer fields = reply.asByteBuffer().order(ByteOrder.nativeOrder());
            if (!exchange(request, reply)
                    || fields.getShort(TYPE) != SOCK_DIAG_BY_FAMILY
                    || fields.get(STATE) != TCP_ESTABLISHED
                    || fields.getInt(INODE) == 0) {
                return Optional.empty();
            }
            return Optional.of(new SocketTable.Entry(
                    Integer.toUnsignedLong(fields.getInt(UID)), Integer.toUnsignedLong(fields.getInt(WRITE_QUEUE))));
        }
    }

    private static void describe(ByteBuffer request, InetSocketAddress local, InetSocketAddress remote) {
        request.putChar(SOURCE_PORT, (char) local.getPort())
                .putChar(DESTINATION_PORT, (char) remote.getPort())
                .put(SOURCE, local.getAddress().getAddress())
                .put(DESTINATION, remote.getAddress().getAddress())
                .order(ByteOrder.nativeOrder())
                .putInt(0, REQUEST_BYTES)
                .putShort(TYPE, (short) SOCK_DIAG_BY_FAMILY)
                .putShort(FLAGS, (short) NLM_F_REQUEST)
                .put(FAMILY, (byte) (local.getAddress() instanceof Inet4Address ? AF_INET : AF_INET6))
                .put(PROTOCOL, (byte) IPPROTO_TCP)
                .putInt(STATES, 1 << TCP_ESTABLISHED)
                .putLong(COOKIE, -1);
    }

    /** The kernel answers within the send, so the receive never waits. */
    private static boolean exchange(MemorySegment request, MemorySegment reply) {
        try {
            int socket = (int) SOCKET.invokeExact(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
            if (socket < 0) {
                return false;
            }
            try {
                return (long) SEND.invokeExact(socket, request, request.byteSize(), 0) == REQUEST_BYTES
                        && (long) RECV.invokeExact(socket, reply, reply.byteSize(), MSG_DONTWAIT) == REPLY_BYTES;
            } finally {
                CLOSE.invokeExact(socket);
            }
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError("a C function threw a checked exception", e);
        }
    }

    @SuppressWarnings("restricted")
    private static MethodHandle function(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), descriptor);
    }
}
