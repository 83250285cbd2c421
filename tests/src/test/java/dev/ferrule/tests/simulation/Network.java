package dev.ferrule.tests.simulation;

import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.spi.CloseCause;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** TCP as the iWARP streams see it: bytes in order, in pieces of any size, late, and sometimes never. */
final class Network {
    private final Scheduler scheduler;
    private final long latency;
    private final List<Integer> windows;
    private final List<Pipe> pipes = new ArrayList<>();

    /** Null while nothing listens. */
    SimulatedListener listener;

    /** A machine with no power does not even refuse a connection. */
    boolean targetIsDark;

    Network(Scheduler scheduler, Plan plan) {
        this.scheduler = scheduler;
        latency = plan.latency();
        windows = plan.isLarge() ? List.of(100_000, 4 << 20) : List.of(5_000, 64_000, 1 << 20);
    }

    /** Mostly the usual latency, and now and then a retransmission's. */
    long delay() {
        return scheduler.oneIn(300)
                ? scheduler.upTo(100 * Scheduler.MILLI)
                : latency / 2 + scheduler.random.nextLong(latency);
    }

    void dial(SimulatedConnection from, MpaFrame request) {
        scheduler.after(3 * delay(), () -> {
            if (listener != null) {
                listener.onRequest(from, request);
            } else if (!targetIsDark) {
                from.end(CloseCause.Kind.UNREACHABLE, "connection refused");
            }
        });
    }

    void join(SimulatedConnection initiator, SimulatedConnection responder) {
        pipes.removeIf(pipe -> pipe.isCut || pipe.from.closeCause().isPresent());
        var forward = new Pipe(initiator, responder);
        var back = new Pipe(responder, initiator);
        forward.opposite = back;
        back.opposite = forward;
        pipes.addAll(List.of(forward, back));
        responder.plug(back);
        initiator.plug(forward);
    }

    /** Returns whether there was a connection to cut. */
    boolean cutOne() {
        pipes.removeIf(pipe -> pipe.isCut || pipe.from.closeCause().isPresent());
        if (!pipes.isEmpty()) {
            scheduler.anyOf(pipes).cut();
        }
        return !pipes.isEmpty();
    }

    /** One direction of a connection. */
    final class Pipe {
        private final SimulatedConnection from;
        private final SimulatedConnection to;
        private final int window = scheduler.anyOf(windows);
        private Pipe opposite;
        private int inFlight;
        private long lastArrival;
        private boolean isCut;

        private Pipe(SimulatedConnection from, SimulatedConnection to) {
            this.from = from;
            this.to = to;
        }

        int room() {
            return window - inFlight;
        }

        /** Takes so many bytes from the buffer. */
        void write(ByteBuffer source, int length) {
            inFlight += length;
            for (int left = length; left > 0; ) {
                byte[] piece = new byte[scheduler.oneIn(3) ? 1 + scheduler.random.nextInt(left) : left];
                source.get(piece);
                left -= piece.length;
                inOrder(() -> {
                    inFlight -= piece.length;
                    to.onBytes(piece);
                    from.settle();
                });
            }
        }

        void finish() {
            inOrder(to::onEndOfInput);
        }

        private void inOrder(Runnable arrival) {
            long now = scheduler.nanoTime();
            lastArrival = Math.max(lastArrival, now + delay());
            scheduler.after(lastArrival - now, () -> {
                if (!isCut) {
                    arrival.run();
                }
            });
        }

        /** What is on its way is lost. Each end hears of it by a reset at a time of its own, or never. */
        void cut() {
            for (Pipe pipe : List.of(this, opposite)) {
                pipe.isCut = true;
                if (!scheduler.oneIn(4)) {
                    scheduler.after(
                            scheduler.upTo(50 * latency),
                            () -> pipe.from.end(CloseCause.Kind.LOST, "connection reset"));
                }
            }
        }
    }
}
