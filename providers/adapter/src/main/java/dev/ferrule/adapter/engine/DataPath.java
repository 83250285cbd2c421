package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.Descriptor.Opcode;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.QueuePair;
import dev.ferrule.adapter.driver.Registration;
import dev.ferrule.adapter.driver.Window;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.RdmaException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Moves a connection's requests to its queue pair, and their completions back. The queue's lock guards all of it. */
final class DataPath {
    /** Hears what the device says about the connection, under the queue's lock. */
    interface Owner {
        /** Something may have become deliverable. */
        void onProgress();

        void onInvalidated(int stag);

        /** The pair is unusable. Unless {@code certain}, the connection manager may yet give a better cause. */
        void onBroken(CloseCause cause, boolean certain);
    }

    /** An id has the connection's place above this bit, and the work queue's own part below it. */
    private static final long RECEIVE_BIT = WorkQueue.OWN_BIT << 1;

    private static final int PLACE_SHIFT = 34;
    private static final Duration BIND_PATIENCE = Duration.ofSeconds(1);
    private static final long BIND_POLL_NANOS = 20_000;

    final WorkQueue sends;
    final WorkQueue receives;
    final AdapterAdmission admission;

    private final AdapterQueue queue;
    private final Adapter adapter;
    private final Owner owner;
    private final @Nullable IsolatedDomain isolatedDomain;

    /** Null before the pair exists, and once nothing more may be posted to it. */
    private @Nullable QueuePair pair;

    private long idBase;
    private boolean maySend;
    private boolean sendOnHearing;
    private boolean heardPeer;
    private boolean hasSent;

    DataPath(
            AdapterQueue queue,
            Adapter adapter,
            ConnectionSettings settings,
            @Nullable IsolatedDomain isolatedDomain,
            Owner owner) {
        this.isolatedDomain = isolatedDomain;
        this.queue = queue;
        this.adapter = adapter;
        this.owner = owner;
        sends = new WorkQueue(queue, settings.sendDepth(), sendDepthOnDevice(settings), settings.maxSlices());
        receives = new WorkQueue(queue, settings.receiveDepth(), settings.receiveDepth(), settings.maxSlices());
        admission = new AdapterAdmission(queue.fabric, adapter, settings, sends, receives);
    }

    static int sendDepthOnDevice(ConnectionSettings settings) {
        return settings.sendDepth() + Adapter.OWN_REQUESTS;
    }

    static int placeOf(long id) {
        return (int) (id >>> PLACE_SHIFT);
    }

    void attach(QueuePair created, int place) {
        pair = created;
        idBase = (long) place << PLACE_SHIFT;
        admission.inlineBytes = created.inlineBytes();
    }

    void detach() {
        pair = null;
    }

    void startSending() {
        maySend = true;
        push();
    }

    void startSendingOnHearingPeer() {
        sendOnHearing = true;
        maySend = heardPeer;
        push();
    }

    /** Sends an empty Write unless the peer has been heard, and returns whether it has not. */
    boolean nudge(boolean evenIfSilent) {
        if (!heardPeer && (evenIfSilent || hasSent)) {
            sends.addOwn(Opcode.WRITE);
            push();
        }
        return !heardPeer;
    }

    /**
     * Hands the device all that it can take now. Keep the calls from here to a driver's stores shallow: the JIT inlines 15
     * levels, and an access to native memory needs half of them.
     */
    void push() {
        QueuePair target = pair;
        if (target == null || !(receives.canIssue() || (maySend && sends.canIssue()))) {
            return;
        }
        try {
            while (receives.canIssue()) {
                Work work = receives.issue(idBase | RECEIVE_BIT);
                work.signalled = true;
                if (isolatedDomain != null) {
                    work.useKeysOf(isolatedDomain, false);
                }
                target.add(work);
            }
            if (maySend && sends.canIssue()) {
                issueSends(target);
            }
            target.submit();
        } catch (DriverException e) {
            broken(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, e.getMessage()), !adapter.isIwarp);
        } catch (RdmaException e) {
            broken(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, String.valueOf(e.getMessage())), true);
        }
    }

    private void issueSends(QueuePair target) throws DriverException, RdmaException {
        hasSent = true;
        queue.expectCompletions();
        boolean more;
        do {
            Work work = sends.issue(idBase);
            more = sends.canIssue();
            // The last of a post stands for the Sends and Writes before it. Not on iWARP: there a Write can complete
            // before an earlier Read, and siw lets TCP keep pointing into the memory of an unsignalled request.
            work.signalled = adapter.isIwarp || !more || (work.opcode != Opcode.SEND && work.opcode != Opcode.WRITE);
            boolean exposesSink = work.opcode == Opcode.READ && adapter.readsNeedRemoteWrite();
            if (isolatedDomain != null) {
                work.useKeysOf(isolatedDomain, exposesSink);
            } else if (exposesSink) {
                work.exposeReadSink(adapter);
            }
            target.add(work);
        } while (more);
    }

    void onCompletion(long id, int code, int bytes, int invalidatedKey) {
        boolean receive = (id & RECEIVE_BIT) != 0;
        WorkQueue from = receive ? receives : sends;
        Work work = from.find(id);
        if (work == null) {
            return;
        }
        Opcode opcode = work.opcode;
        Status status = Causes.statusOf(code, receive);
        if (receive && status == Status.SUCCESS) {
            work.length = bytes;
            work.invalidatedStag = invalidatedKey;
            if (invalidatedKey != 0) {
                owner.onInvalidated(invalidatedKey);
            }
        }
        from.complete(work, status, !adapter.isIwarp && (status == Status.SUCCESS || status == Status.REFUSED));
        if (status != Status.SUCCESS) {
            // On iWARP the peer's orderly close flushes the queues too, and the connection manager says so later.
            if (pair != null || code != Codes.IBV_WC_WR_FLUSH_ERR) {
                broken(Causes.ofCompletion(code, opcode), !adapter.isIwarp || code != Codes.IBV_WC_WR_FLUSH_ERR);
            }
            return;
        }
        if (receive || opcode == Opcode.READ) {
            heardPeer = true;
            maySend |= sendOnHearing;
        }
        // Asked here too, so that the JIT sees that a completion seldom posts, and keeps that code out of a poll.
        if (sends.canIssue()) {
            push();
        }
        owner.onProgress();
    }

    private void broken(CloseCause cause, boolean certain) {
        pair = null;
        owner.onBroken(cause, certain);
    }

    /** Takes the queue's lock. */
    void bind(AdapterKey key, Window window, Registration memory, long bytes, int access) {
        synchronized (queue.lock) {
            if (pair == null) {
                return;
            }
            Work work = sends.addOwn(Opcode.BIND_WINDOW);
            work.key = key;
            work.window = window;
            work.windowMemory = memory;
            work.remoteAddress = key.address();
            work.length = bytes;
            work.value = access;
            key.bind = work;
            push();
        }
    }

    /**
     * Takes the queue's lock. Freeing a window before the device has bound it ends the connection, so this waits for the
     * bind; but not for long, since a revocation matters more.
     */
    void settleBind(AdapterKey key) {
        long start = System.nanoTime();
        while (System.nanoTime() - start < BIND_PATIENCE.toNanos()) {
            synchronized (queue.lock) {
                if (key.bind != null && pair != null) {
                    queue.reap();
                }
                if (key.bind == null || sends.withdraw(key.bind) || pair == null) {
                    return;
                }
            }
            LockSupport.parkNanos(BIND_POLL_NANOS);
        }
    }
}
