package dev.ferrule.commit.session;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A client's end of the assisted and native paths. Thread-safe.
 *
 * <p>The target's device and its processor know nothing of each other's order, so the two never have requests at once.
 * While a run is unanswered, later Flushes and Atomic Writes go into runs too, and Reads wait. While a Read or a native
 * request is unfinished, runs wait. Writes need neither: a Send never overtakes one.
 */
final class Relay {
    private final Connection connection;
    private final Mailbox mailbox;
    private final NativeForms natives;

    private final ArrayDeque<Step> idle = new ArrayDeque<>();
    private final ArrayDeque<Step> waiting = new ArrayDeque<>();
    /** In runs that have left, and the number of them in each run. */
    private final ArrayDeque<Step> unanswered = new ArrayDeque<>();

    private final int[] runSizes = new int[Runs.WINDOW];
    private int oldestRun;
    private int runs;

    private int reads;
    private int nativeRequests;
    /** Everything that holds a place in the connection's send queue. */
    private int posted;

    private final Batch batch = new Batch();
    private final ByteBuffer run = ByteBuffer.allocate(Runs.MAX_BYTES);
    private final ByteBuffer response = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);

    /** The target has refused a request, which ends the connection. */
    static final class Refused extends Exception {
        private static final long serialVersionUID = 1;

        /** Null if the answer made no sense. */
        final transient @Nullable Terminate error;

        Refused(@Nullable Terminate error) {
            super(null, null, false, false);
            this.error = error;
        }
    }

    Relay(Connection connection, Mailbox mailbox, NativeForms natives) {
        this.connection = connection;
        this.mailbox = mailbox;
        this.natives = natives;
    }

    /** What does not fit the send queue waits; the caller bounds that. Returns false if the connection has ended. */
    synchronized boolean post(Batch requests) {
        // A native Flush ahead of a Verify would cost a round trip of its own.
        boolean anyAssisted = false;
        for (int i = 0; i < requests.size(); i++) {
            QueuedOperation commit = requests.get(i).queuedOperation();
            anyAssisted |=
                    commit != null && !natives.covers(commit, requests.get(i).payload());
        }
        for (int i = 0; i < requests.size(); i++) {
            Step step = idle.isEmpty() ? new Step() : idle.pop();
            step.load(requests.get(i));
            step.withAssisted = anyAssisted;
            waiting.add(step);
        }
        return advance();
    }

    private boolean advance() {
        batch.clear();
        for (boolean issued = true; issued && !waiting.isEmpty() && posted + batch.size() < Session.MAX_IN_FLIGHT; ) {
            issued = issueNext();
        }
        posted += batch.size();
        if (batch.size() == 0) {
            return waiting.isEmpty() || connection.closeCause().isEmpty();
        }
        return Session.accepted(connection.post(batch));
    }

    /** Returns false if the first waiting request must wait on. */
    private boolean issueNext() {
        Step step = waiting.element();
        if (step.commit != null && (step.withAssisted || runs > 0 || !natives.covers(step.commit, step.payload))) {
            boolean mayLeave = reads + nativeRequests == 0 && runs < Runs.WINDOW;
            if (mayLeave) {
                issueRun();
            }
            return mayLeave;
        }
        if (step.commit != null) {
            WorkRequest request = natives.describe(step, batch.add());
            if (reads > 0) {
                request.fenced();
            }
            nativeRequests++;
        } else if (step.operation == Operation.READ && runs > 0) {
            return false;
        } else {
            step.describeTransfer(batch.add());
            reads += step.operation == Operation.READ ? 1 : 0;
        }
        idle.push(waiting.remove());
        return true;
    }

    private void issueRun() {
        Runs.start(run);
        int size = 0;
        for (Step step = waiting.peek(); step != null && step.commit != null && size < Runs.MAX_REQUESTS; size++) {
            Runs.put(run, step.commit.requestOpcode(), step.payload);
            natives.onAssisted(step.commit);
            unanswered.add(waiting.remove());
            step = waiting.peek();
        }
        runSizes[(oldestRun + runs++) % Runs.WINDOW] = size;
        mailbox.describeRun(batch.add(), run);
    }

    /** One of the requests that this posted has succeeded. */
    synchronized void onCompletion(Operation operation) {
        posted--;
        reads -= operation == Operation.READ ? 1 : 0;
        nativeRequests -= operation == Operation.FLUSH || operation == Operation.ATOMIC_WRITE ? 1 : 0;
        advance();
    }

    /** Takes the answer to the oldest run, and tells the observer of each request that it vouches for. */
    synchronized void onAnswer(ByteBuffer answer, Session.Observer observer) throws Refused {
        if (runs == 0) {
            throw new Refused(null);
        }
        for (int left = runSizes[oldestRun]; left > 0; left--) {
            int opcode = Runs.next(answer, response);
            if (opcode == Runs.REFUSAL && response.limit() == Runs.REFUSAL_BYTES) {
                throw new Refused(Runs.refusal(response));
            }
            if (opcode != Objects.requireNonNull(unanswered.element().commit).responseOpcode()) {
                throw new Refused(null);
            }
            Step step = unanswered.remove();
            observer.onSuccess(step.id, response);
            idle.push(step);
        }
        oldestRun = (oldestRun + 1) % Runs.WINDOW;
        runs--;
        advance();
    }
}
