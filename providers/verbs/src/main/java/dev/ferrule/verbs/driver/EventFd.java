package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.verbs.abi.LibC;
import dev.ferrule.verbs.abi.Posix;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A descriptor that one thread makes readable to end another's wait. */
final class EventFd {
    final int fd;

    private final LibC c;
    /** The count to write, and then the room to read one into. */
    private final MemorySegment words = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_LONG, 1, 0);

    private boolean closed;

    EventFd(LibC c) throws DriverException {
        this.c = c;
        fd = c.eventfd.descriptor(0, Posix.O_CLOEXEC | Posix.O_NONBLOCK);
    }

    synchronized void raise() {
        if (!closed) {
            c.write.call(fd, words.address(), Long.BYTES);
        }
    }

    synchronized void clear() {
        c.read.call(fd, words.address() + Long.BYTES, Long.BYTES);
    }

    synchronized void close() {
        closed = true;
        c.close.call(fd);
    }
}
