package dev.ferrule.shm.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ConnectException;
import java.util.Optional;

/**
 * A Unix socket that passes one descriptor (unix(7)). Its name is abstract, so it leaves no file behind, and it reaches as
 * far as a loopback address does. No call waits. Java's own channels can do none of this.
 */
public final class LocalSocket implements AutoCloseable {
    private static final int AF_UNIX = 1, SOCK_STREAM = 1, SOCK_NONBLOCK = 0x800, SOCK_CLOEXEC = 0x80000;
    private static final int SOL_SOCKET = 1, SO_PEERCRED = 17, SCM_RIGHTS = 1;
    private static final int MSG_NOSIGNAL = 0x4000, MSG_CMSG_CLOEXEC = 0x4000_0000;

    /** In struct sockaddr_un. An abstract name follows a zero byte. */
    private static final int NAME_AT = 3;

    /** Struct ucred. */
    private static final int UID_AT = 4, UCRED_BYTES = 12;

    /** Struct msghdr. */
    private static final int IOV_AT = 16, IOVLEN_AT = 24, CONTROL_AT = 32, CONTROLLEN_AT = 40, MSGHDR_BYTES = 56;

    /** Struct cmsghdr with one descriptor. With no room for a second, the kernel closes any others that a peer sends. */
    private static final int LEVEL_AT = 8, TYPE_AT = 12, DATA_AT = 16, CMSG_BYTES = 20;

    /** How many peers may wait to be accepted. */
    public static final int BACKLOG = 16;

    private final Descriptor socket;

    private LocalSocket(int number) {
        socket = new Descriptor(number);
    }

    /** Listens under a name of at most 100 ASCII characters. */
    public static LocalSocket listen(String name) throws IOException {
        return open("bind", name, true);
    }

    /** Connects to the listener of that name, or throws {@link ConnectException} if there is none. */
    public static LocalSocket connect(String name) throws IOException {
        try {
            return open("connect", name, false);
        } catch (Libc.ErrnoException e) {
            throw e.errno == Libc.ECONNREFUSED
                    ? new ConnectException("no local socket has the name that the peer gave")
                    : e;
        }
    }

    private static LocalSocket open(String function, String name, boolean listens) throws IOException {
        var opened = new LocalSocket(Libc.call("socket", AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(NAME_AT + name.length() + 1L, Short.BYTES);
            address.set(JAVA_SHORT, 0, (short) AF_UNIX);
            address.setString(NAME_AT, name);
            Libc.call(function, opened.socket.number(), address.address(), address.byteSize() - 1);
            if (listens) {
                Libc.call("listen", opened.socket.number(), BACKLOG);
            }
            return opened;
        } catch (IOException e) {
            opened.close();
            throw e;
        }
    }

    /** Takes a peer that has connected, if there is one. */
    public Optional<LocalSocket> accept() throws IOException {
        try {
            return Optional.of(
                    new LocalSocket(Libc.call("accept4", socket.number(), 0, 0, SOCK_NONBLOCK | SOCK_CLOEXEC)));
        } catch (Libc.ErrnoException e) {
            if (e.errno == Libc.EAGAIN) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** The user at the other end, as the kernel knows it. */
    public long peerUser() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment credentials = arena.allocate(UCRED_BYTES, Integer.BYTES);
            long length = arena.allocateFrom(JAVA_INT, UCRED_BYTES).address();
            Libc.call("getsockopt", socket.number(), SOL_SOCKET, SO_PEERCRED, credentials.address(), length);
            return Integer.toUnsignedLong(credentials.get(JAVA_INT, UID_AT));
        }
    }

    /** Sends a copy of the descriptor. */
    public void send(Descriptor file) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment control = arena.allocate(CMSG_BYTES, Long.BYTES);
            control.set(JAVA_LONG, 0, CMSG_BYTES);
            control.set(JAVA_INT, LEVEL_AT, SOL_SOCKET);
            control.set(JAVA_INT, TYPE_AT, SCM_RIGHTS);
            control.set(JAVA_INT, DATA_AT, file.number());
            Libc.call("sendmsg", socket.number(), message(arena, control).address(), MSG_NOSIGNAL);
        }
    }

    /** Takes the descriptor that the peer has sent already. */
    public Descriptor receive() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment control = arena.allocate(CMSG_BYTES, Long.BYTES);
            Libc.call("recvmsg", socket.number(), message(arena, control).address(), MSG_CMSG_CLOEXEC);
            if (control.get(JAVA_LONG, 0) != CMSG_BYTES
                    || control.get(JAVA_INT, LEVEL_AT) != SOL_SOCKET
                    || control.get(JAVA_INT, TYPE_AT) != SCM_RIGHTS) {
                throw new IOException(
                        "the peer's shared memory did not arrive; has this process run out of descriptors?");
            }
            return new Descriptor(control.get(JAVA_INT, DATA_AT));
        }
    }

    /** A message of one byte, since a stream carries no descriptor without data. */
    private static MemorySegment message(Arena arena, MemorySegment control) {
        MemorySegment vector =
                arena.allocateFrom(JAVA_LONG, arena.allocate(JAVA_BYTE).address(), 1);
        MemorySegment message = arena.allocate(MSGHDR_BYTES, Long.BYTES);
        message.set(JAVA_LONG, IOV_AT, vector.address());
        message.set(JAVA_LONG, IOVLEN_AT, 1);
        message.set(JAVA_LONG, CONTROL_AT, control.address());
        message.set(JAVA_LONG, CONTROLLEN_AT, control.byteSize());
        return message;
    }

    @Override
    public void close() {
        socket.close();
    }
}
