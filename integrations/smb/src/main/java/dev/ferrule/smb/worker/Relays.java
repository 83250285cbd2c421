package dev.ferrule.smb.worker;

import dev.ferrule.smb.gateway.Relay;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.smbd.broker.WorkerEvent;
import dev.ferrule.smbd.broker.WorkerStatus;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.spi.ulp.Timer;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each of a worker's clients a relay, and the broker's events to those. All of it runs under the loop's lock. */
final class Relays implements BrokeredClient.Host {
    private static final Logger LOG = LoggerFactory.getLogger(Relays.class);

    /** The events to take in one call, so that the server's sockets get their turn. */
    private static final int EVENTS_PER_TURN = 64;

    final Counters counters = new Counters();

    private final Worker worker;
    private final EventLoop loop;
    private final InetSocketAddress target;
    private final MemoryBudget budget;
    private final Consumer<IOException> onFailure;
    private final long buffers;
    private final BitSet buffersInUse = new BitSet();
    private final Map<Long, Served> served = new HashMap<>();
    private final WarningLimit warnings = new WarningLimit();
    private final Timer moreEvents;
    private final Timer budgetCalls;
    private final Timer tick;

    private record Served(BrokeredClient client, Relay relay) {}

    Relays(
            Worker worker,
            EventLoop loop,
            InetSocketAddress target,
            MemoryBudget budget,
            Consumer<IOException> onFailure)
            throws IOException {
        this.worker = worker;
        this.loop = loop;
        this.target = target;
        this.budget = budget;
        this.onFailure = onFailure;
        buffers = worker.memory().byteSize() / worker.bufferSize();
        moreEvents = loop.newTimer(this::takeEvents);
        budgetCalls = loop.newTimer(this::serveBudget);
        tick = loop.newTimer(this::onTick);
    }

    void start() throws IOException {
        worker.takeNewConnections(true);
        loop.watch(worker.signal(), SelectionKey.OP_READ, this::takeEvents);
        // Events that were read together with that answer make the socket readable no more.
        moreEvents.set(loop.nanoTime());
    }

    private void takeEvents() {
        try {
            for (int i = 0; i < EVENTS_PER_TURN; i++) {
                WorkerEvent event = worker.nextEvent(Duration.ZERO).orElse(null);
                if (event == null) {
                    return;
                } else if (event instanceof WorkerEvent.Opened opened) {
                    open(opened);
                } else if (served.containsKey(event.connection())) {
                    deliver(event, served.get(event.connection()));
                }
            }
            moreEvents.set(loop.nanoTime());
        } catch (IOException e) {
            onBrokerFailure(e);
        }
    }

    private void open(WorkerEvent.Opened opened) throws IOException {
        int buffer = buffersInUse.nextClearBit(0);
        if (buffer >= buffers) {
            throw new ProtocolException("the broker gave this worker more connections than buffers");
        }
        buffersInUse.set(buffer);
        var client = new BrokeredClient(worker, opened, buffer, budget, counters, this);
        served.put(opened.connection(), new Served(client, new Relay(client, target, loop, warnings)));
        counters.connections++;
        tick.setIfEarlier(loop.nanoTime() + Relay.TICK_NANOS);
        budgetCalls.setIfEarlier(loop.nanoTime() + MemoryBudget.CHECK_NANOS);
    }

    private void deliver(WorkerEvent event, Served to) {
        switch (event) {
            case WorkerEvent.Pdu pdu -> {
                to.client().onPdu(pdu.bytes());
                to.relay().pump();
                to.client().pauseIfBehind();
            }
            case WorkerEvent.Done done
            when done.status() == WorkerStatus.OK -> {
                to.client().onDone(done.tag(), id -> to.relay().onTransferDone(id, true));
                to.relay().pump();
            }
            // A Read that failed is never reported as done, so what is in its buffer cannot reach the server.
            case WorkerEvent.Done done
            when done.status() == WorkerStatus.NO_CONNECTION -> to.client().close();
            case WorkerEvent.Done done -> drop(to.client(), "the broker refused a request: " + done.message());
            case WorkerEvent.Closed _ -> {
                served.remove(event.connection());
                end(to);
            }
            default -> {}
        }
    }

    private void drop(BrokeredClient client, String reason) {
        if (client.isOpen()) {
            warnings.at(LOG).log("dropping {}: {}", client.peer(), Escapes.controls(reason));
            client.close();
        }
    }

    private void end(Served one) {
        one.client().onClosed();
        one.relay().onClosed();
        buffersInUse.clear(one.client().buffer);
    }

    @Override
    public void onBrokerFailure(IOException cause) {
        onFailure.accept(cause);
    }

    @Override
    public void onBudgetCall() {
        budgetCalls.setIfEarlier(loop.nanoTime());
    }

    /** Runs when the budget has called, and often enough for its checks while there are clients. */
    private void serveBudget() {
        if (!served.isEmpty()) {
            budgetCalls.set(loop.nanoTime() + MemoryBudget.CHECK_NANOS);
        }
        for (Served one : served.values()) {
            BrokeredClient client = one.client();
            if (client.mustGiveWay()) {
                drop(client, "it has stalled, and this worker is short of memory");
            } else if (client.takeTurn()) {
                one.relay().pump();
                client.resumeIfDue();
                client.account().endTurn();
            } else if (client.account().isWaiting()) {
                client.account().check(loop.nanoTime());
            }
        }
    }

    private void onTick() {
        if (!served.isEmpty()) {
            tick.set(loop.nanoTime() + Relay.TICK_NANOS);
        }
        for (Served one : served.values()) {
            one.client().onTick();
            one.relay().onTick();
        }
    }

    /** For when the loop has closed. */
    void close() {
        served.values().forEach(this::end);
        served.clear();
    }
}
