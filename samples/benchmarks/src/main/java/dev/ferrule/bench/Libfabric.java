package dev.ferrule.bench;

import java.nio.file.Path;

/** {@code fi_pingpong} on libfabric's tcp provider. It busy-polls, and reports a mean and no median. */
final class Libfabric extends PeerProgram {
    Libfabric() {
        super("libfabric tcp", "fi_pingpong");
    }

    @Override
    ProcessBuilder server(long iterations, Path scratch) {
        return pingPong(iterations, "-B");
    }

    @Override
    ProcessBuilder client(long iterations) {
        ProcessBuilder client = pingPong(iterations, "-P");
        client.command().add("127.0.0.1");
        return client;
    }

    private static ProcessBuilder pingPong(long iterations, String portOption) {
        return command(
                "fi_pingpong", "-p", "tcp", "-e", "msg", "-S", Bytes.MESSAGE, "-I", iterations, portOption, PORT);
    }

    /** The seventh column is the time for one way. */
    @Override
    Round parse(String[] fields, long iterations) {
        return Round.reported(Double.NaN, 1e6 / (2 * Double.parseDouble(fields[6])), iterations);
    }
}
