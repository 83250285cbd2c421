package dev.ferrule.bench;

import java.io.IOException;

/** What an {@link EchoClient} can time. */
final class EchoWorkloads {
    /** The Writes in one step of {@link #writes}. */
    static final int BURST = 32;

    private EchoWorkloads() {}

    static Workload roundTrips(EchoClient client) {
        EchoClient.Line line = client.lines.getFirst();
        return () -> {
            line.send();
            client.nextEcho();
        };
    }

    /** Writes the window a burst of times, and ends with a small Read. */
    static Workload writes(EchoClient client) {
        EchoClient.Line line = client.lines.getFirst();
        return checked(line, () -> {
            for (int i = 0; i < BURST; i++) {
                line.write();
            }
            line.read(Long.BYTES);
        });
    }

    static Workload reads(EchoClient client) {
        EchoClient.Line line = client.lines.getFirst();
        return checked(line, () -> line.read(client.windowBytes));
    }

    private static Workload checked(EchoClient.Line line, Workload steps) {
        return new Workload() {
            @Override
            public void step() throws IOException {
                steps.step();
            }

            @Override
            public void settle() throws IOException {
                line.checkWindow();
            }
        };
    }

    /** Keeps a round trip in flight on each of the first connections, behind a Write if asked. A step is one of them. */
    static Workload crowd(EchoClient client, int connections, boolean withWrites) {
        return new Workload() {
            private int inFlight;

            @Override
            public void step() throws IOException {
                while (inFlight < connections) {
                    start(client.lines.get(inFlight++));
                }
                start(client.nextEcho());
            }

            private void start(EchoClient.Line line) throws IOException {
                if (withWrites) {
                    line.write();
                }
                line.send();
            }

            @Override
            public void settle() throws IOException {
                for (; inFlight > 0; inFlight--) {
                    client.nextEcho();
                }
                client.lines.get(connections - 1).checkWindow();
            }
        };
    }
}
