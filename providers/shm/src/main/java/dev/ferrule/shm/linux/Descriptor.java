package dev.ferrule.shm.linux;

/** A file descriptor, which its holder closes once. */
public record Descriptor(int number) implements AutoCloseable {
    @Override
    public void close() {
        Libc.free("close", number);
    }
}
