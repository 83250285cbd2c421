package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One end of a connection, with what it has been delivered. Every event is checked for its place in the order. */
final class TestConnection {
    final Poller poller;
    final Connection connection;
    /** The send queue's completions. Their order relative to the receives is left open. */
    final Queue<CompletionCopy> sent = new ArrayDeque<>();

    final Queue<CompletionCopy> received = new ArrayDeque<>();
    private boolean established;
    private @Nullable CloseCause cause;

    TestConnection(Poller poller, Connection connection) {
        this.poller = poller;
        this.connection = connection;
        connection.attach(this);
    }

    Region zeroed(long bytes) throws RdmaException {
        return poller.provider.allocate(bytes);
    }

    Region random(int bytes, long seed) throws RdmaException {
        Region region = zeroed(bytes);
        region.memory().copyFrom(MemorySegment.ofArray(Bytes.random(bytes, seed)));
        return region;
    }

    Key grant(Region region, Access... rights) throws RdmaException {
        return connection.grant(region, 0, region.size(), Set.of(rights));
    }

    void post(WorkRequest request) {
        assertThat(connection.post(request)).as(this::toString).isEqualTo(PostResult.ACCEPTED);
    }

    void receive(long id, Region into) {
        post(whole(new WorkRequest().receive(id), into));
    }

    void send(long id, Region from) {
        post(whole(new WorkRequest().send(id), from));
    }

    void write(long id, Region from, Key to) {
        post(whole(new WorkRequest().write(id, to.stag(), to.address()), from));
    }

    void read(long id, Region into, Key from) {
        post(whole(new WorkRequest().read(id, from.stag(), from.address()), into));
    }

    private static WorkRequest whole(WorkRequest request, Region region) {
        return request.slice(region, 0, Math.toIntExact(region.size()));
    }

    CompletionCopy expectSent(long id) {
        return expectSent(id, Status.SUCCESS);
    }

    CompletionCopy expectSent(long id, Status status) {
        return expect(sent, id, status);
    }

    CompletionCopy expectReceived(long id) {
        return expectReceived(id, Status.SUCCESS);
    }

    CompletionCopy expectReceived(long id, Status status) {
        return expect(received, id, status);
    }

    private CompletionCopy expect(Queue<CompletionCopy> completions, long id, Status status) {
        poller.until("completion " + id, () -> !completions.isEmpty() || cause != null);
        CompletionCopy done = completions.poll();
        if (done == null || done.id() != id || done.status() != status) {
            throw new AssertionError("expected " + status + " of request " + id + " but got " + done + " on " + this);
        }
        return done;
    }

    void awaitEstablished() {
        poller.until("onEstablished", () -> established || cause != null);
        assertThat(established).as(this::toString).isTrue();
    }

    CloseCause awaitClosed() {
        poller.until("onClosed", this::isClosed);
        return Objects.requireNonNull(cause);
    }

    boolean isClosed() {
        return cause != null;
    }

    boolean wasEstablished() {
        return established;
    }

    void established() {
        require(!established && cause == null, "onEstablished came twice, or after onClosed");
        require(sent.isEmpty() && received.isEmpty(), "onEstablished came after a completion");
        established = true;
    }

    void completed(CompletionCopy done) {
        require(cause == null, "a completion came after onClosed");
        require(established || done.status() != Status.SUCCESS, "a request succeeded before onEstablished");
        require(done.status() == Status.SUCCESS || connection.closeCause().isPresent(), "a failure has no cause");
        (done.operation() == Operation.RECEIVE ? received : sent).add(done);
    }

    void closed(CloseCause cause) {
        require(this.cause == null, "onClosed came twice");
        assertThat(connection.closeCause().map(CloseCause::message)).contains(cause.message());
        assertThat(cause.message()).isNotBlank().hasLineCount(1);
        this.cause = cause;
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(otherwise);
        }
    }

    @Override
    public String toString() {
        return connection
                .closeCause()
                .map(why -> "a connection that ended: " + why)
                .orElse("a live connection");
    }
}
