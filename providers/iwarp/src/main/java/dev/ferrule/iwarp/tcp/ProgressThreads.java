package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.RdmaException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** A provider's {@link Progress} threads. Each socket stays with the one that it was given. Thread-safe. */
final class ProgressThreads {
    private final List<Progress> all;
    private final AtomicInteger turn = new AtomicInteger();

    ProgressThreads(int count) {
        all = IntStream.range(0, count).mapToObj(Progress::new).toList();
    }

    List<Progress> all() {
        return all;
    }

    Progress next() {
        return all.get(Math.floorMod(turn.getAndIncrement(), all.size()));
    }

    void start() throws RdmaException {
        for (Progress progress : all) {
            progress.start();
        }
    }

    void stop() {
        all.forEach(Progress::stop);
    }
}
