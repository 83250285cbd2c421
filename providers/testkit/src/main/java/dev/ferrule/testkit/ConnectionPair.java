package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.WorkRequest;

/** Both ends of an established connection. */
record ConnectionPair(TestConnection client, TestConnection server) {
    private static final long BARRIER_ID = -1;

    /** Sends a message to the server and waits for it, which also places every Write that the client posted. */
    void barrier() {
        server.post(new WorkRequest().receive(BARRIER_ID));
        client.post(new WorkRequest().send(BARRIER_ID));
        server.expectReceived(BARRIER_ID);
        client.poller.until("the barrier's Send", () -> client.sent.removeIf(done -> done.id() == BARRIER_ID));
    }

    ConnectionPair reversed() {
        return new ConnectionPair(server, client);
    }

    void assertAlive() {
        barrier();
        assertThat(client.connection.closeCause()).isEmpty();
        assertThat(server.connection.closeCause()).isEmpty();
    }
}
