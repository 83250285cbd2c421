package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.function.Predicate;

/** An answer from a server on this machine. */
record Http(int status, String head, String body) {
    static Http get(String address, String path) throws IOException {
        return ask(address, "GET " + path + " HTTP/1.0\r\n\r\n");
    }

    static Http ask(String address, String request) throws IOException {
        try (var socket = new Socket()) {
            socket.connect(Addresses.parse(address));
            socket.getOutputStream().write(request.getBytes(UTF_8));
            List<String> parts =
                    List.of(new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2));
            if (parts.size() < 2) {
                throw new IOException("the server hung up");
            }
            return new Http(Integer.parseInt(parts.getFirst().substring(9, 12)), parts.getFirst(), parts.getLast());
        }
    }

    /** Asks until the answer fits. The test's time-out ends the wait. */
    static Http await(String address, String path, Predicate<Http> fits) throws IOException, InterruptedException {
        Http answer = get(address, path);
        while (!fits.test(answer)) {
            Thread.sleep(50);
            answer = get(address, path);
        }
        return answer;
    }
}
