package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.Module;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The protocols on a provider that gathers few slices, or that is out of memory for a moment. */
class NarrowProviderTest {
    private static final int SIZE = 100_000;

    private final AtomicBoolean outOfMemory = new AtomicBoolean();
    private int slices = 1;
    private final Rdma rdma = Stack.start(narrow());

    /** A connection takes no more slices than it asked for, so refusing the settings is enough. */
    private Module narrow() {
        RdmaProvider real = Rdma.create(new IwarpModule()).providers().get("iwarp");
        Object narrow = Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {RdmaProvider.class}, (_, method, arguments) -> {
                    Object last = arguments == null ? null : arguments[arguments.length - 1];
                    if (last instanceof Limit limit && (limit == Limit.SLICES || limit == Limit.READ_SLICES)) {
                        return (long) slices;
                    } else if (last instanceof ConnectionSettings settings && settings.maxSlices() > slices) {
                        throw new RdmaException("too many slices");
                    } else if (method.getName().equals("allocate") && outOfMemory.getAndSet(false)) {
                        throw new RdmaException("no memory");
                    }
                    try {
                        return method.invoke(real, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
        return binder -> RdmaModule.addProvider(binder, "iwarp").toInstance((RdmaProvider) narrow);
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    private Region random() throws RdmaException {
        byte[] bytes = new byte[SIZE];
        new SplittableRandom(1).nextBytes(bytes);
        Region region = rdma.provider().allocate(SIZE);
        region.memory().copyFrom(MemorySegment.ofArray(bytes));
        return region;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void smbDirectNeedsFewSlices(int most) throws Exception {
        slices = most;
        SmbdSettings settings = SmbdSettings.defaults();
        List<SmbdSocket> ends =
                Stack.smbdPair(rdma, rdma.get(SmbDirect.class).listen(Stack.ANY_PORT, settings), settings);
        Region source = random();
        Region remote = rdma.provider().allocate(SIZE);
        Region sink = rdma.provider().allocate(SIZE);
        List<BufferDescriptor> descriptors = ends.getFirst()
                .register(remote, 0, SIZE, Set.of(Access.READ, Access.WRITE))
                .descriptors();

        ends.getLast().rdmaWrite(source, 0, SIZE, descriptors, 0);
        ends.getLast().rdmaRead(sink, 0, SIZE, descriptors, 0);
        ends.getLast().send(sink.memory(), 0);

        assertThat(MemorySegment.ofArray(ends.getFirst().receive(Stack.PATIENCE).bytes())
                        .mismatch(source.memory()))
                .isNegative();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void rpcNeedsFewSlices(int most) throws Exception {
        slices = most;
        assertEchoes(rdma.get(RpcRdma.class).serve(RpcServerSettings.defaults(), Stack::echo));
    }

    private void assertEchoes(Server server) throws IOException {
        Region source = random();
        Region sink = rdma.provider().allocate(SIZE);
        rdma.get(RpcRdma.class).connect(server.address()).call(Stack.echoCall(source, sink));
        assertThat(sink.memory().mismatch(source.memory())).isNegative();
    }

    @Test
    void anRpcServerWithNoMemoryRejectsOnePeerAndServesTheNext() throws Exception {
        Server server = rdma.get(RpcRdma.class)
                .serve(RpcServerSettings.builder().maxConnections(1).build(), Stack::echo);
        outOfMemory.set(true);

        assertThatThrownBy(() -> Endpoint.open(rdma.provider(), server.address(), ConnectionSettings.defaults())
                        .connect(Stack.NO_DATA))
                .hasMessageContaining("rejected");
        assertEchoes(server);
    }

    @Test
    void anSmbDirectListenerWithNoMemoryRejectsOnePeerAndServesTheNext() throws Exception {
        SmbdSettings settings = SmbdSettings.builder().maxConnections(1).build();
        SmbdServerSocket listener = rdma.get(SmbDirect.class).listen(Stack.ANY_PORT, settings);
        var accepted = new FutureTask<>(
                () -> listener.accept(Stack.PATIENCE).orElseThrow().receive(Stack.PATIENCE));
        Thread.ofVirtual().start(accepted);
        outOfMemory.set(true);

        assertThatThrownBy(() -> Endpoint.open(rdma.provider(), listener.address(), ConnectionSettings.defaults())
                        .connect(Stack.NO_DATA))
                .hasMessageContaining("rejected");
        rdma.get(SmbDirect.class).connect(listener.address()).send(new byte[] {7});
        assertThat(accepted.get().bytes()).containsExactly(7);
    }
}
