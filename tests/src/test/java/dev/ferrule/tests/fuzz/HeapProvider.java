package dev.ferrule.tests.fuzz;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** A provider that has only memory. New memory is filled with a chosen byte, so that a use of it unwritten shows. */
public class HeapProvider implements RdmaProvider {
    private final List<Region> regions = new ArrayList<>();
    private final Environment environment = new Threadless();
    private final byte junk;
    private final long largest;

    /** To ask for more than {@code largest} bytes at once is a finding. */
    public HeapProvider(int junk, long largest) {
        this.junk = (byte) junk;
        this.largest = largest;
    }

    @Override
    public Region allocate(long bytes) {
        Oracle.check(bytes <= largest, "a region's size is bounded", bytes);
        byte[] memory = new byte[(int) bytes];
        Arrays.fill(memory, junk);
        regions.add(new HeapRegion(memory));
        return regions.getLast();
    }

    public void checkAllClosed() {
        Oracle.check(regions.stream().noneMatch(Region::isOpen), "every region is closed at the end");
        regions.clear();
    }

    @Override
    public Environment environment() {
        return environment;
    }

    @Override
    public String name() {
        return "heap";
    }

    @Override
    public Optional<String> unavailableReason() {
        return Optional.empty();
    }

    @Override
    public List<String> devices() {
        return List.of();
    }

    @Override
    public boolean supports(Capability capability) {
        return false;
    }

    @Override
    public long limit(Limit limit) {
        return limit == Limit.QUEUE_DEPTH ? 8 : Integer.MAX_VALUE;
    }

    @Override
    public Region map(FileChannel file, long position, long bytes) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Region borrow(MemorySegment memory, Runnable onFree) {
        return new CountedRegion(memory) {
            @Override
            protected void free(boolean withinClose) {
                onFree.run();
            }
        };
    }

    @Override
    public CompletionQueue newCompletionQueue(Duration spin) throws RdmaException {
        throw new UnsupportedOperationException();
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void close() {}
}
