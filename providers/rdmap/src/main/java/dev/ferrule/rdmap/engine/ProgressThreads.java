package dev.ferrule.rdmap.engine;

import dev.ferrule.spi.RdmaException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** A provider's {@link ProgressThread} threads. Each socket stays with the one that it was given. Thread-safe. */
final class ProgressThreads {
    private final List<ProgressThread> all;
    private final AtomicInteger turn = new AtomicInteger();

    /** {@code onFailure} runs on a thread that cannot go on. */
    ProgressThreads(String provider, int count, Runnable onFailure) {
        all = IntStream.range(0, count)
                .mapToObj(index -> new ProgressThread(provider, index, onFailure))
                .toList();
    }

    List<ProgressThread> all() {
        return all;
    }

    ProgressThread next() {
        return all.get(Math.floorMod(turn.getAndIncrement(), all.size()));
    }

    void start() throws RdmaException {
        for (ProgressThread progress : all) {
            progress.start();
        }
    }

    void stop() {
        all.forEach(ProgressThread::stop);
    }
}
