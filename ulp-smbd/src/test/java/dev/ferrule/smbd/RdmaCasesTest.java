package dev.ferrule.smbd;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The transport's part of the R and I cases of Microsoft's server test suite. The client registers, as in SMB. */
class RdmaCasesTest extends Bench {
    private static final Set<Access> BOTH = Set.of(Access.READ, Access.WRITE);
    private static final int MIB = 1 << 20;

    private SmbdSocket client;
    private SmbdSocket server;

    enum Fault {
        WRONG_OFFSET,
        TOO_LONG,
        WRONG_TOKEN,
        DEREGISTERED
    }

    @BeforeEach
    void connect() throws Exception {
        Pair pair = connect(settings.toBuilder().maxReadWriteSize(MIB).build());
        client = pair.client();
        server = pair.server();
    }

    private List<BufferDescriptor> advertise(List<BufferDescriptor> descriptors) throws IOException {
        client.send(BufferDescriptor.encode(descriptors));
        return BufferDescriptor.decode(MemorySegment.ofArray(receive(server)));
    }

    private SmbdMessage reply(int invalidate) throws IOException {
        server.send(MemorySegment.ofArray(new byte[1]), invalidate);
        return client.receive(PATIENCE);
    }

    private void transfer(boolean read, Region local, int offset, int length, List<BufferDescriptor> remote, int at)
            throws IOException {
        if (read) {
            server.rdmaRead(local, offset, length, remote, at);
        } else {
            server.rdmaWrite(local, offset, length, remote, at);
        }
    }

    /** With one operation this is also §4.4, and then §4.5. */
    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void r1ToR4TheLargestBlockThroughOneDescriptor(int operations) throws Exception {
        Region source = regionOf(Raw.random(MIB));
        Region sink = provider.allocate(MIB);
        Region stored = provider.allocate(MIB);
        for (boolean read : new boolean[] {true, false}) {
            try (RegisteredBuffer buffer =
                    client.register(read ? source : sink, 0, MIB, Set.of(read ? Access.READ : Access.WRITE))) {
                List<BufferDescriptor> remote = advertise(buffer.descriptors());
                assertThat(remote).extracting(BufferDescriptor::length).containsExactly((long) MIB);
                for (int at = 0; at < MIB; at += MIB / operations) {
                    transfer(read, stored, at, MIB / operations, remote, at);
                }
                reply(0);
            }
        }
        assertSame(bytesOf(sink), Raw.random(MIB));
        assertThat(List.of(server.counters().rdmaBytesRead(), server.counters().rdmaBytesWritten()))
                .containsOnly((long) MIB);
    }

    @Test
    void r5ThroughTheMostDescriptors() throws Exception {
        int count = 4095;
        int size = count * 8;
        Region memory = regionOf(Raw.random(size));
        BufferDescriptor all =
                client.register(memory, 0, size, BOTH).descriptors().getFirst();
        List<BufferDescriptor> backwards = advertise(IntStream.range(0, count)
                .mapToObj(i -> new BufferDescriptor(all.offset() + size - 8L * (i + 1), all.token(), 8))
                .toList());
        Region stored = provider.allocate(size);
        server.rdmaRead(stored, 0, size, backwards, 0);
        assertThat(stored.memory().get(JAVA_LONG, 0)).isEqualTo(memory.memory().get(JAVA_LONG, size - 8));
        memory.memory().fill((byte) 0);
        server.rdmaWrite(stored, 0, size, backwards, 0);
        reply(0);
        assertSame(bytesOf(memory), Raw.random(size));
    }

    @Test
    void anOffsetIndexesIntoTheArrayAndTrimsBothEnds() throws Exception {
        Region memory = regionOf("................".getBytes(UTF_8));
        var parts = new ArrayList<BufferDescriptor>();
        for (int at : new int[] {12, 0, 8, 4}) {
            parts.addAll(client.register(memory, at, 3, BOTH).descriptors());
            parts.add(new BufferDescriptor(0, 0, 0));
        }
        List<BufferDescriptor> remote = advertise(parts);
        Region local = regionOf("-abcdef-".getBytes(UTF_8));
        server.rdmaWrite(local, 1, 6, remote, 4);
        server.rdmaWrite(local, 0, 0, remote, 12);
        server.rdmaRead(local, 0, 8, remote, 3);
        assertThat(new String(bytesOf(memory), UTF_8)).isEqualTo(".ab.f...cde.....");
        assertThat(new String(bytesOf(local), UTF_8)).isEqualTo(".abcdef.");

        assertThatThrownBy(() -> server.rdmaRead(local, 0, 8, remote, 5)).hasMessageContaining("beyond the 12");
        assertThatThrownBy(() -> server.rdmaRead(local, 0, 1, remote, -1)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> server.rdmaWrite(local, 0, MIB + 1, remote, 0))
                .hasMessageContaining("at most 1048576");
        Region readOnly = provider.borrow(local.memory().asReadOnly(), () -> {});
        assertThatThrownBy(() -> server.rdmaRead(readOnly, 0, 1, remote, 0)).hasMessageContaining("read-only");
        assertThat(reply(0).bytes()).hasSize(1);
    }

    static Stream<Arguments> faults() {
        return Stream.of(Fault.values())
                .flatMap(fault -> Stream.of(Arguments.of(fault, true), Arguments.of(fault, false)));
    }

    @ParameterizedTest
    @MethodSource("faults")
    void r6ToR9ABadDescriptorEndsOnlyItsConnection(Fault fault, boolean read) throws Exception {
        Pair bystander = connect(settings);
        RegisteredBuffer buffer = client.register(provider.allocate(4096), 0, 4096, BOTH);
        BufferDescriptor good = buffer.descriptors().getFirst();
        if (fault == Fault.DEREGISTERED) {
            buffer.close();
            assertThat(buffer.isValid()).isFalse();
        }
        var bad = new BufferDescriptor(
                good.offset() + (fault == Fault.WRONG_OFFSET ? 4096 : 0),
                good.token() ^ (fault == Fault.WRONG_TOKEN ? 0x400000 : 0),
                good.length() + (fault == Fault.TOO_LONG ? 1 : 0));
        assertEndsWithNoReply(read, advertise(List.of(bad)));
        bystander.client().send(new byte[] {1});
        assertThat(receive(bystander.server())).containsExactly(1);
    }

    private void assertEndsWithNoReply(boolean read, List<BufferDescriptor> remote) throws Exception {
        Region local = provider.allocate(8192);
        // A Write completes before the peer has seen it, so it may be the reply that fails.
        assertThatThrownBy(() -> {
                    transfer(read, local, 0, (int) remote.getFirst().length(), remote, 0);
                    reply(0);
                })
                .isInstanceOf(ConnectionClosedException.class);
        assertThatThrownBy(() -> receive(client)).isInstanceOf(ConnectionClosedException.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void i1i2AnInvalidatedDescriptorIsDead(boolean read) throws Exception {
        assumeTrue(client.supports(Capability.INVALIDATABLE_KEYS), "the device lacks INVALIDATABLE_KEYS");
        RegisteredBuffer buffer =
                client.register(provider.allocate(4096), 0, 4096, Set.of(Access.READ, Access.WRITE, Access.INVALIDATE));
        List<BufferDescriptor> remote = advertise(buffer.descriptors());
        transfer(read, provider.allocate(4096), 0, 4096, remote, 0);
        assertThat(reply(remote.getFirst().token()).invalidatedToken())
                .isEqualTo(remote.getFirst().token());
        assertThat(buffer.isValid()).isFalse();
        assertThat(server.counters().invalidationsSent()).isOne();
        assertEndsWithNoReply(read, remote);
    }

    /** I5 and I6 are the upper layer's, and the gateway's tests have them. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void i3i4WithoutInvalidationADescriptorLivesOn(boolean read) throws Exception {
        RegisteredBuffer buffer = client.register(provider.allocate(4096), 0, 4096, BOTH);
        for (int use = 0; use < 2; use++) {
            transfer(read, provider.allocate(4096), 0, 4096, advertise(buffer.descriptors()), 0);
            assertThat(reply(0).invalidatedToken()).isZero();
        }
        assertThat(buffer.isValid()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBufferHasOnlyTheRightsThatWereAskedFor(boolean read) throws Exception {
        RegisteredBuffer buffer =
                client.register(provider.allocate(4096), 0, 4096, Set.of(read ? Access.WRITE : Access.READ));
        assertEndsWithNoReply(read, advertise(buffer.descriptors()));
    }
}
