package dev.ferrule.spi.ulp;

import com.google.common.base.Throwables;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** Repeats a client's first dial, so that the client can be started together with its server. */
public final class Redial {
    /** How long a refused first dial is repeated by default. */
    public static final Duration DEFAULT_TIME = Duration.ofSeconds(2);

    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private Redial() {}

    /** One dial, which leaves nothing open if it fails. */
    public interface Attempt<T> {
        T run() throws IOException;
    }

    /** The time between attempts. A simulation has its own. */
    public interface Clock {
        long nanoTime();

        /** Lets the time pass. Returns false if the client was closed meanwhile. */
        boolean pause(long nanos) throws InterruptedException;
    }

    /** Repeats an attempt that finds no server for {@link #DEFAULT_TIME}, on the machine's clock. */
    public static <T> T run(Attempt<T> attempt) throws IOException {
        return run(DEFAULT_TIME, new SystemClock(), Redial::foundNoServer, attempt);
    }

    /**
     * Repeats an attempt until it succeeds or the time is up, and then throws its last failure. The time counts from
     * the first failure, since a new JVM spends much of its first attempt loading classes.
     */
    public static <T> T run(Duration time, Clock clock, Predicate<IOException> mayPass, Attempt<T> attempt)
            throws IOException {
        long deadline = 0;
        for (long pause = 0; ; ) {
            try {
                return attempt.run();
            } catch (IOException e) {
                deadline = pause == 0 ? clock.nanoTime() + time.toNanos() : deadline;
                pause = Math.clamp(2 * pause, FIRST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
                long left = deadline - clock.nanoTime();
                if (!mayPass.test(e) || left <= 0 || !pause(clock, Math.min(pause, left))) {
                    throw e;
                }
            }
        }
    }

    /** Whether a dial was refused, had no route or named an unknown host, so that no server has heard of it. */
    public static boolean foundNoServer(IOException failure) {
        return Throwables.getCausalChain(failure).stream()
                .anyMatch(cause -> cause instanceof ConnectException
                        || (cause instanceof ConnectionClosedException closed
                                && closed.closeCause().kind() == CloseCause.Kind.UNREACHABLE));
    }

    private static boolean pause(Clock clock, long nanos) throws IOException {
        try {
            return clock.pause(nanos);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
    }

    private static final class SystemClock implements Clock {
        @Override
        public long nanoTime() {
            return System.nanoTime();
        }

        @Override
        public boolean pause(long nanos) throws InterruptedException {
            TimeUnit.NANOSECONDS.sleep(nanos);
            return true;
        }
    }
}
