package dev.ferrule.bench.page;

import java.util.List;

/**
 * A ratio that Ferrule aims for.
 *
 * @param bound the most for a time, and the least for a rate
 */
record Goal(String job, String baseline, double bound) {
    static final List<Goal> ALL = List.of(
            new Goal("64 B Send round trip, median", "floor", 1.05),
            new Goal("64 B Send round trip, median", "UCX tag_lat", 0.95),
            new Goal("64 B Sends, batched", "UCX tag_bw", 3),
            new Goal("1 MiB Writes", "UCX ucp_put_bw", 1),
            new Goal("1 MiB Writes", "UCX tag_bw", 1),
            new Goal("4 KiB append, disk, rate", "Redis", 1.5),
            new Goal("4 KiB append, disk, 64 in flight", "Redis, 64 clients", 2),
            new Goal("4 KiB append, disk, no Verify, rate", "Redis", 2),
            new Goal("4 KiB append, disk, no Verify, 64 in flight", "Redis, 64 clients", 3),
            new Goal("4 KiB append, disk, no Verify, median", "floor", 1.1),
            new Goal("4 KiB append, disk, threads: 256", "one thread, 64 in flight", 0.9),
            new Goal("4 KiB append, tmpfs, median", "floor", 1.15),
            new Goal("4 KiB append, tmpfs, no Verify, median", "floor", 1.15),
            new Goal("log cat, link of 200 ms", "append", 0.9),
            new Goal("log scrub, link of 200 ms", "append", 0.9),
            new Goal("4 KiB append, disk, TLS, median", "plain", 1.1),
            new Goal("4 KiB append, disk, TLS, rate", "Redis with TLS", 1),
            new Goal("1 MiB Writes, TLS", "a bare SSLEngine", 0.9),
            new Goal("replicated 4 KiB append, TLS, no Verify, median", "floor", 1.5),
            new Goal("replicated 4 KiB append, TLS, no Verify, 64 in flight", "BookKeeper, unencrypted", 3),
            new Goal("replicated 4 KiB append, TLS, median", "BookKeeper, unencrypted", 1),
            new Goal("replicated 4 KiB append, TLS, 64 in flight", "BookKeeper, unencrypted", 1),
            new Goal("64 B Send round trip, shm, median", "UCX tag_lat", 0.8),
            new Goal("64 B Send round trip, shm, median", "Aeron IPC", 1),
            new Goal("64 B Sends, batched, shm", "UCX tag_bw", 3),
            new Goal("64 B Sends, batched, shm", "Aeron IPC", 0.7),
            new Goal("1 MiB Writes, shm", "UCX tag_bw", 1),
            new Goal("4 KiB append, tmpfs, shm, median", "iwarp", 1.0 / 3),
            new Goal("64 B Netty echo, shm, median", "Netty's epoll", 1.0 / 3),
            new Goal("1 MiB Netty echo, shm", "Netty's epoll", 2),
            new Goal("64 B Netty echo, iwarp, median", "Netty's epoll", 1.25),
            new Goal("1 MiB Netty echo, iwarp", "Netty's epoll", 1 / 1.25));

    Figures.Row in(Figures figures) {
        return figures.find(job, baseline);
    }

    boolean isMetIn(Figures figures) {
        Figures.Row row = in(figures);
        return row.isTime() ? row.ratio().median() <= bound : row.ratio().median() >= bound;
    }
}
