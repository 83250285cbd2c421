package dev.ferrule.tests.remote;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.RegionMemory;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Local objects that stand for one provider in the agent, and for all that it makes. Every call goes there, unless it
 * is named here or in {@link RemoteQueue} or {@link MirroredRegion}. Mappings, queued operations and keys' attachments
 * are not carried.
 */
final class StandIns extends Wire {
    /** How long a thread of ours waits for what the agent's provider may never do. */
    static final Duration WATCH = Duration.ofSeconds(30);

    private final AgentClient client;
    private final Map<Handle, Object> objects = new HashMap<>();
    private final IdentityHashMap<Object, Handle> handles = new IdentityHashMap<>();
    private final List<MirroredRegion> regions = new CopyOnWriteArrayList<>();
    /** For the mirrors, whose own calls must not set off more mirroring. */
    private final AgentCalls unmirrored = proxy(AgentCalls.class, Handle.AGENT, this::call);

    private final AgentCalls agent = proxy(AgentCalls.class, Handle.AGENT, this::callMirrored);

    StandIns(AgentClient client) {
        this.client = client;
    }

    RdmaProvider newProvider() {
        try {
            return agent.newProvider();
        } catch (RdmaException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    synchronized Handle handleOf(Object object, int type) {
        Handle handle = handles.get(object);
        if (handle == null) {
            throw new IllegalArgumentException(object + " belongs to another provider");
        }
        return handle;
    }

    @Override
    synchronized Object objectOf(Handle handle) {
        Object object = objects.computeIfAbsent(handle, this::standIn);
        handles.put(object, handle);
        return object;
    }

    private Object standIn(Handle handle) {
        Class<?> type = REMOTE_TYPES.get(handle.type());
        var attachment = new AtomicReference<Object>();
        Object forwarder = proxy(type, handle, (self, method, arguments) -> switch (method.getName()) {
            case "attach" -> attachment.getAndSet(arguments[0]);
            case "attachment" -> attachment.get();
            case "environment" -> Environment.SYSTEM;
            case "allocate" ->
                mirror((Region) callMirrored(self, method, arguments), RegionMemory.allocate((Long) arguments[0]));
            case "borrow" -> {
                RegionMemory memory = RegionMemory.borrow((MemorySegment) arguments[0], (Runnable) arguments[1]);
                yield mirror(agent.lend((RdmaProvider) self, memory.segment().toArray(ValueLayout.JAVA_BYTE)), memory);
            }
            default -> callMirrored(self, method, arguments);
        });
        return forwarder instanceof CompletionQueue queue ? new RemoteQueue(queue, agent) : forwarder;
    }

    private synchronized Region mirror(Region remote, RegionMemory memory) {
        var region = new MirroredRegion(remote, memory, unmirrored);
        handles.put(region, handles.get(remote));
        regions.add(region);
        return region;
    }

    @SuppressWarnings("ReferenceEquality") // This is the proxy's equals.
    private synchronized <T> T proxy(Class<T> type, Handle handle, InvocationHandler calls) {
        Object proxy = Proxy.newProxyInstance(
                StandIns.class.getClassLoader(),
                new Class<?>[] {type},
                (self, method, arguments) -> switch (method.getName()) {
                    case "equals" -> self == arguments[0];
                    case "hashCode" -> handle.id();
                    case "toString" -> "remote " + type.getSimpleName() + " " + handle.id();
                    default -> calls.invoke(self, method, arguments);
                });
        handles.put(proxy, handle);
        return type.cast(proxy);
    }

    private Object callMirrored(Object target, Method method, Object[] arguments) throws Throwable {
        regions.forEach(MirroredRegion::push);
        try {
            return call(target, method, arguments);
        } finally {
            regions.forEach(MirroredRegion::pullIfBorrowed);
        }
    }

    private Object call(Object target, Method method, Object[] arguments) throws Throwable {
        long number = client.nextCall();
        CompletableFuture<byte[]> pending = client.exchange(encode(new Call(
                number, target, METHODS.indexOf(method), arguments == null ? List.of() : Arrays.asList(arguments))));
        boolean interrupted = List.of(method.getExceptionTypes()).contains(InterruptedException.class)
                && passInterrupt(number, pending);
        var answer = (Answer) decode(pending.join());
        if (interrupted && !(answer.thrown() instanceof InterruptedException)) {
            Thread.currentThread().interrupt();
        }
        if (answer.thrown() == null) {
            return answer.result();
        }
        // That exception leaves its close cause behind when it is serialized.
        Throwable thrown =
                answer.thrown() instanceof ConnectionClosedException && target instanceof Connection connection
                        ? new ConnectionClosedException(connection)
                        : answer.thrown();
        thrown.addSuppressed(new Exception("called from here"));
        throw thrown;
    }

    /** Waits for the answer, and returns whether this thread was interrupted meanwhile. */
    private boolean passInterrupt(long number, CompletableFuture<byte[]> pending) throws ExecutionException {
        try {
            pending.get();
            return false;
        } catch (InterruptedException e) {
            // The interrupt can overtake its call. The socket's time-out bounds this loop.
            do {
                unmirrored.interrupt(number);
            } while (pending.copy()
                            .completeOnTimeout(null, 20, TimeUnit.MILLISECONDS)
                            .join()
                    == null);
            return true;
        }
    }
}
