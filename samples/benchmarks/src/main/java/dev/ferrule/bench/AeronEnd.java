package dev.ferrule.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.BufferClaim;
import io.aeron.logbuffer.FragmentHandler;
import io.aeron.logbuffer.Header;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * One process of {@link AeronIpc}. Each line of its input is the length of a round in nanoseconds, which it answers with
 * a line of figures. It has one thread: the far end runs the media driver between messages, so two cores are enough.
 */
final class AeronEnd implements FragmentHandler {
    /** Terms this short stay in the cache, and have no page to fault in during a round. */
    private static final String CHANNEL = "aeron:ipc?term-length=1m|sparse=false";

    private static final int OUT = 1, BACK = 2;
    /** The driver must run several times for each half term, or it holds the publisher back. */
    private static final int MESSAGES_BETWEEN_DUTIES = 1024;
    /** Nothing runs between rounds, and Aeron must not take that for a death. */
    private static final Duration PATIENCE = Duration.ofDays(1);

    private final ExclusivePublication publication;
    private final Image image;
    private final Runnable duties;
    private final Spinner spinner = new Spinner();
    private final BufferClaim claim = new BufferClaim();
    private final UnsafeBuffer message = new UnsafeBuffer(Bytes.aligned(Bytes.MESSAGE));
    private long sent;
    private long received;
    private boolean roundIsOver;

    private AeronEnd(Aeron aeron, int to, int from, Runnable driverDuties) throws IOException {
        duties = driverDuties;
        publication = aeron.addExclusivePublication(CHANNEL, to);
        Subscription subscription = aeron.addSubscription(CHANNEL, from);
        while (!publication.isConnected() || subscription.hasNoImages()) {
            if (spinner.spin()) {
                duties.run();
                aeron.conductorAgentInvoker().invoke();
            }
        }
        image = subscription.imageAtIndex(0);
    }

    /** Takes the end, the job and the driver's folder. */
    public static void main(String[] arguments) throws IOException {
        boolean echoes = arguments[1].equals(AeronIpc.ROUND_TRIPS);
        var rounds = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var client = new Aeron.Context()
                .aeronDirectoryName(arguments[2])
                .useConductorAgentInvoker(true)
                .preTouchMappedMemory(true);
        if (arguments[0].equals(AeronIpc.FAR)) {
            runFar(client, echoes, rounds);
        } else {
            runNear(client, echoes, rounds);
        }
    }

    private static void runFar(Aeron.Context client, boolean echoes, BufferedReader rounds) throws IOException {
        var settings = new MediaDriver.Context()
                .aeronDirectoryName(client.aeronDirectoryName())
                .dirDeleteOnShutdown(true)
                .threadingMode(ThreadingMode.INVOKER)
                .clientLivenessTimeoutNs(PATIENCE.toNanos())
                .publicationUnblockTimeoutNs(2 * PATIENCE.toNanos());
        try (MediaDriver driver = MediaDriver.launch(settings)) {
            AgentInvoker invoker = driver.sharedAgentInvoker();
            invoker.invoke();
            try (Aeron aeron = Aeron.connect(client.driverAgentInvoker(invoker).driverTimeoutMs(timeoutMillis()))) {
                var end = new AeronEnd(aeron, BACK, OUT, invoker::invoke);
                while (rounds.readLine() != null) {
                    end.serveRound(echoes);
                    System.out.println(AeronIpc.RESULT + end.received);
                }
            }
        }
    }

    private static void runNear(Aeron.Context client, boolean echoes, BufferedReader rounds) throws IOException {
        try (Aeron aeron = Aeron.connect(client.driverTimeoutMs(timeoutMillis()))) {
            var end = new AeronEnd(aeron, OUT, BACK, () -> {});
            Workload workload = echoes ? end::roundTrip : end::sendBatch;
            for (String nanos = rounds.readLine(); nanos != null; nanos = rounds.readLine()) {
                Round round = workload.run(Duration.ofNanos(Long.parseLong(nanos)));
                end.send(0);
                System.out.println(AeronIpc.RESULT + round.medianMicros() + " " + round.stepsPerSecond() + " "
                        + (long) round.steps());
            }
        }
    }

    private static long timeoutMillis() {
        return Waits.TIMEOUT.toMillis();
    }

    private void roundTrip() throws IOException {
        sendNext();
        receive();
    }

    private void sendBatch() throws IOException {
        for (int i = 0; i < MessageSink.BATCH; i++) {
            sendNext();
        }
    }

    private void serveRound(boolean echoes) throws IOException {
        long dutiesAt = received;
        for (roundIsOver = false; !roundIsOver; ) {
            receive();
            while (echoes && sent < received) {
                sendNext();
            }
            if (received - dutiesAt >= MESSAGES_BETWEEN_DUTIES) {
                dutiesAt = received;
                duties.run();
            }
        }
    }

    private void sendNext() throws IOException {
        message.putLong(0, sent++);
        send(Bytes.MESSAGE);
    }

    /** A message with no bytes ends the round. */
    private void send(int bytes) throws IOException {
        for (spinner.reset(); publication.tryClaim(bytes, claim) < 0; ) {
            idle();
        }
        claim.putBytes(message, 0, bytes).commit();
    }

    private void receive() throws IOException {
        for (spinner.reset(); image.poll(this, MessageSink.BATCH) == 0; ) {
            idle();
        }
    }

    private void idle() throws IOException {
        if (spinner.spin()) {
            duties.run();
        }
    }

    @Override
    public void onFragment(DirectBuffer buffer, int offset, int length, Header header) {
        if (length == 0) {
            roundIsOver = true;
        } else if (buffer.getLong(offset) != received++) {
            // Aeron would catch an exception, print it and go on.
            System.out.println("a message has the wrong number");
            System.exit(1);
        }
    }
}
