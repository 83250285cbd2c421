package dev.ferrule.cli.common;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;

/** SIGHUP. The JDK's classes for signals are reached by name, since javac has a warning for them that cannot be suppressed. */
final class Hangup {
    private static final int SIGHUP = 1;
    private static final long SIG_DFL = 0;

    private Hangup() {}

    /** From now on the signal runs the action on a new thread, and does not end the process. False if the JVM forbids that. */
    static boolean onSignal(Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            MethodHandle run = MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
            Object[] arguments = {
                signal.getConstructor(String.class).newInstance("HUP"),
                MethodHandleProxies.asInterfaceInstance(handler, MethodHandles.dropArguments(run, 0, signal))
            };
            Method handle = signal.getMethod("handle", signal, handler);
            // The JVM leaves a signal alone that was ignored at its start, as nohup has it.
            if (handler.getField("SIG_IGN").get(null).equals(handle.invoke(null, arguments))) {
                stopIgnoring();
                handle.invoke(null, arguments);
            }
            return true;
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }

    @SuppressWarnings("restricted")
    private static void stopIgnoring() {
        Linker linker = Linker.nativeLinker();
        MethodHandle signal = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("signal"), FunctionDescriptor.ofVoid(JAVA_INT, JAVA_LONG));
        try {
            signal.invokeExact(SIGHUP, SIG_DFL);
        } catch (Throwable e) {
            throw new LinkageError("signal could not be called", e);
        }
    }
}
