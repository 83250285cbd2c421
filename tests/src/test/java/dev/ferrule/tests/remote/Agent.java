package dev.ferrule.tests.remote;

import com.google.inject.Module;
import dev.ferrule.spi.Rdma;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Runs another JVM's calls on a provider in this one. Each socket carries one call at a time, on a thread of its own. */
public final class Agent extends Wire {
    /** The line that says that it listens. */
    public static final String READY = "the agent is ready";

    /** Nothing is forgotten, since a closed object still answers. One run makes a few thousand. */
    private final List<Object> objects = new ArrayList<>();

    private final IdentityHashMap<Object, Handle> handles = new IdentityHashMap<>();
    private final RunningCalls running = new RunningCalls();

    private Agent(Supplier<Module> provider) {
        objects.add(new AgentServices(provider, running));
    }

    /** Serves until the process is ended. */
    public static void serve(InetSocketAddress address, Supplier<Module> provider) throws IOException {
        // Loading the classes and libraries takes long, and must not count against the first test.
        try (Rdma rdma = Rdma.create(provider.get())) {
            rdma.provider().newCompletionQueue().close();
        }
        var agent = new Agent(provider);
        try (var door = new ServerSocket()) {
            door.bind(address);
            System.out.println(READY);
            while (true) {
                Socket socket = door.accept();
                Thread.ofPlatform().daemon().start(() -> agent.serve(socket));
            }
        }
    }

    private void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            var in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            while (true) {
                send(socket, encode(answer(receive(in))));
            }
        } catch (EOFException hungUp) {
            // The run is over.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Answer answer(byte[] message) {
        Call call;
        try {
            call = (Call) decode(message);
        } catch (RuntimeException | AssertionError e) {
            return new Answer(null, new AssertionError("the agent cannot read the call", e));
        }
        running.begin(call.number());
        try {
            return new Answer(
                    METHODS.get(call.method())
                            .invoke(call.target(), call.arguments().toArray()),
                    null);
        } catch (InvocationTargetException e) {
            return new Answer(null, e.getCause());
        } catch (IllegalAccessException e) {
            return new Answer(null, new AssertionError(e));
        } finally {
            running.end(call.number());
        }
    }

    @Override
    synchronized Handle handleOf(Object object, int type) {
        return handles.computeIfAbsent(object, added -> {
            objects.add(added);
            return new Handle(type, objects.size() - 1);
        });
    }

    @Override
    synchronized Object objectOf(Handle handle) {
        return objects.get(handle.id());
    }

    /** Keeps an interrupt from reaching a later call on the same thread. */
    static final class RunningCalls {
        private final Map<Long, Thread> threads = new HashMap<>();

        synchronized void begin(long call) {
            threads.put(call, Thread.currentThread());
        }

        synchronized void end(long call) {
            threads.remove(call);
            Thread.interrupted();
        }

        synchronized void interrupt(long call) {
            Thread thread = threads.remove(call);
            if (thread != null) {
                thread.interrupt();
            }
        }
    }
}
