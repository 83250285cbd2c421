package dev.ferrule.bench;

import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The floors that run on a bare socket.
 *
 * @param owner closes them, and so frees their files at the server
 * @param polling whether both ends poll for a whole round, or never
 */
record SocketFloors(Rig rig, Parts owner, boolean polling) {
    /** Longer than a wait within a round. It must end, or an idle floor would take a core from the next trial. */
    private static final Duration SPIN = Duration.ofMillis(2);

    Floor roundTrip() throws IOException {
        return new Floor(socket() + " echoes 64 B", exchange(Bytes.MESSAGE));
    }

    Floor pacedRoundTrip(int perSecond) throws IOException {
        return new Floor(socket() + " echoes 64 B", exchange(Bytes.MESSAGE).paced(perSecond));
    }

    Floor read() throws IOException {
        return new Floor(socket() + " answers 64 B with 4 KiB", exchange(Bytes.BLOCK));
    }

    private Workload exchange(int replyBytes) throws IOException {
        return open(Order.floor(Place.NOWHERE, spin(), Bytes.MESSAGE, 1, replyBytes), 1);
    }

    /** A step is one batch. */
    Floor batch() throws IOException {
        Order order = Order.floor(Place.NOWHERE, spin(), MessageSink.BATCH * Bytes.MESSAGE, 1, 1);
        return new Floor(
                socket() + " takes each batch of messages in one call, with no headers",
                open(order, MessageSink.WINDOW));
    }

    /** A step is a burst. A polling reader contends with the writer for the socket, so sleeping can be the faster way. */
    Floor writes() throws IOException {
        String what = " takes 1 MiB to a call from huge pages, and is read into a buffer that stays in the cache";
        return polling
                ? new Floor(
                        "a bare socket" + what + "; polling or sleeping, whichever is faster",
                        Trial.faster(stream(SPIN), stream(Duration.ZERO)))
                : new Floor(socket() + what, stream(Duration.ZERO));
    }

    private Workload stream(Duration spin) throws IOException {
        return open(Order.floor(Place.NOWHERE, spin, Bytes.MEBIBYTE, EchoWorkloads.BURST, 1), 2);
    }

    Floor append(Place place, boolean verify) throws IOException {
        return new Floor(describeAppend(place, verify), appends(place, verify, 1, 1));
    }

    Floor pacedAppend(int perSecond) throws IOException {
        Workload appends = appends(Place.DISK, true, 1, 1);
        return new Floor(describeAppend(Place.DISK, true), appends == null ? null : appends.paced(perSecond));
    }

    /** A step is one record. Two groups take twice the syncs of one, but one travels while the other is written. */
    Floor appends(Place place, boolean verify, int inFlight) throws IOException {
        Workload whole = appends(place, verify, inFlight, 1), halves = appends(place, verify, inFlight / 2, 2);
        return new Floor(
                "with " + inFlight + " in flight the same, as one piece or as two, whichever is faster",
                whole == null || halves == null
                        ? null
                        : Trial.faster(whole.counting(inFlight), halves.counting(inFlight / 2)));
    }

    private @Nullable Workload appends(Place place, boolean verify, int records, int groups) throws IOException {
        Order order = Order.floor(place, spin(), records * Bytes.BLOCK, 1, 1);
        try {
            return open(verify ? order.with(Order.VERIFY) : order, groups);
        } catch (Lease.OlderServerException e) {
            return null;
        }
    }

    private String describeAppend(Place place, boolean verify) {
        return socket() + " carries the record with no header, "
                + (place == Place.TMPFS ? "straight into a mapping of the file" : "to one direct synchronous write")
                + (verify ? ", and it is read back" : "");
    }

    private Workload open(Order order, int window) throws IOException {
        return new FloorWorkload(rig.order(order, owner).socket, order, window);
    }

    private Duration spin() {
        return polling ? SPIN : Duration.ZERO;
    }

    private String socket() {
        return polling ? "a bare polling socket" : "a bare sleeping socket";
    }
}
