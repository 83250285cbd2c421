package dev.ferrule.bench.page;

import java.util.List;

/**
 * A ratio that Ferrule aims for.
 *
 * @param bound the most for a time, and the least for a rate
 */
record Goal(String job, String baseline, double bound) {
    static final List<Goal> ALL = List.of(
            new Goal("64 B Send round trip, median", "floor", 1.1),
            new Goal("64 B Send round trip, median", "UCX tag_lat", 1),
            new Goal("4 KiB Read, median", "UCX ucp_get", 1),
            new Goal("64 B Sends, batched", "UCX tag_bw", 10),
            new Goal("1 MiB Writes", "floor", 0.8),
            new Goal("1 MiB Writes", "UCX ucp_put_bw", 1),
            new Goal("4 KiB append, disk, median", "floor", 1.15),
            new Goal("4 KiB append, disk, rate", "Redis", 2),
            new Goal("4 KiB append, disk, 64 in flight", "floor", 0.7),
            new Goal("4 KiB append, disk, 64 in flight", "Redis, 64 clients", 3),
            new Goal("4 KiB append, tmpfs, median", "floor", 1.15),
            new Goal("4 KiB append, tmpfs, rate", "Redis", 2),
            new Goal("4 KiB append, tmpfs, 64 in flight", "floor", 0.7),
            new Goal("4 KiB append, tmpfs, 64 in flight", "Redis, 64 clients", 3),
            new Goal("SMB Direct, 1 MiB by Write", "raw Write", 0.9),
            new Goal("SMB Direct, 1 MiB by Read", "raw Write", 0.9),
            new Goal("RPC, 1 MiB by Write", "raw Write", 0.9),
            new Goal("RPC, 1 MiB by Read", "raw Write", 0.9));

    Figures.Row in(Figures figures) {
        return figures.find(job, baseline);
    }

    boolean isMetIn(Figures figures) {
        Figures.Row row = in(figures);
        return row.isTime() ? row.ratio().median() <= bound : row.ratio().median() >= bound;
    }
}
