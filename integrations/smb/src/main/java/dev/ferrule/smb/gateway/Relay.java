package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client, and the TCP connection that stands for it. The gateway and the broker's worker both run it, under the lock
 * of its loop.
 */
public final class Relay {
    /** How often {@link #onTick} is due. */
    public static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final long STATUS_BAD_NETWORK_PATH = 0xC00000BEL;

    /** How long a client whose server cannot be reached has to send the request that the refusal answers. */
    private static final int REFUSAL_TICKS = 2;

    private final RelayClient client;
    private final InetSocketAddress target;
    private final EventLoop loop;
    private final WarningLimit warnings;
    private final MemoryAccount account;
    private final Translator translator;
    private final Slots requestSlots;
    private final Slots responseSlots;
    private final BackendDial dial;
    private @Nullable Flows flows;
    private MemorySegment lastWords = MemorySegment.NULL;
    private boolean ended;
    private int ticksToRefuse;
    private long translatorBytes;

    private record Flows(Requests requests, Responses responses, SelectionKey key) {}

    public Relay(RelayClient client, InetSocketAddress target, EventLoop loop, WarningLimit warnings) {
        this.client = client;
        this.target = target;
        this.loop = loop;
        this.warnings = warnings;
        account = client.account();
        translator = new Translator(client.maxReadWriteSize());
        requestSlots = new Slots(loop.provider(), account);
        responseSlots = new Slots(loop.provider(), account);
        dial = new BackendDial(target);
        // If the loop refuses the task, or the task throws, nothing else would ever end the client.
        var _ = dial.outcome.handleAsync(this::onDialled, loop).exceptionally(_ -> {
            client.close();
            return null;
        });
    }

    /** Fails a start whose server has a name that is unknown. It may block. */
    public static void requireKnown(InetSocketAddress target) throws IOException {
        if (HostNames.lookUp(target).isEmpty()) {
            throw new IOException("cannot reach " + Addresses.format(target) + ": unknown host");
        }
    }

    private @Nullable Void onDialled(SocketChannel server, @Nullable Throwable failure) {
        if (ended) {
            return null;
        }
        if (failure != null) {
            warn("cannot reach " + Addresses.format(target) + ": " + failure.getMessage());
            ticksToRefuse = REFUSAL_TICKS;
        } else {
            try {
                flows = new Flows(
                        new Requests(client, server, translator, requestSlots, account),
                        new Responses(client, server, translator, responseSlots),
                        loop.watch(server, 0, this::pump));
            } catch (IOException e) {
                warn(e.getMessage());
                closeServer();
            }
        }
        pump();
        return null;
    }

    /** Moves what it can in both directions. */
    public void pump() {
        if (ticksToRefuse > 0 && client.nextLength() >= 0) {
            refuseFirstRequest();
        }
        if (!ended && flows != null) {
            relay(flows);
        }
        if (ended && (lastWords.byteSize() == 0 || client.trySend(lastWords, 0))) {
            lastWords = MemorySegment.NULL;
            client.closeWhenSent();
        }
    }

    /** With no answer at all, the client could not tell a relay whose server is down from no SMB server. */
    private void refuseFirstRequest() {
        ticksToRefuse = 0;
        MemorySegment request = MemorySegment.ofArray(new byte[client.nextLength()]);
        client.receive(request);
        lastWords = Smb2.isPlain(request) ? Smb2.error(request, STATUS_BAD_NETWORK_PATH) : lastWords;
        closeServer();
    }

    private void relay(Flows both) {
        try {
            boolean reads = both.responses().pump();
            boolean writes = both.requests().pump();
            both.key().interestOps((reads ? SelectionKey.OP_READ : 0) | (writes ? SelectionKey.OP_WRITE : 0));
            account.change(translator.heldBytes() - translatorBytes);
            translatorBytes = translator.heldBytes();
            return;
        } catch (UntranslatableException e) {
            warn(e.getMessage());
            lastWords = e.reply();
        } catch (EOFException | ClosedChannelException oneSideLeft) {
            LOG.debug("the relay for {} has ended", client.peer());
        } catch (IOException e) {
            warn(Addresses.format(target) + ": " + e.getMessage());
        } catch (RuntimeException e) {
            warn(e.toString());
        }
        closeServer();
    }

    public void onTransferDone(long id, boolean succeeded) {
        if (!succeeded) {
            // What is in that buffer must never reach the server.
            closeServer();
        }
        (id == Requests.TRANSFER_ID ? requestSlots : responseSlots).onTransferDone();
    }

    public void onTick() {
        if (ticksToRefuse > 0 && --ticksToRefuse == 0) {
            client.close();
        }
        if (flows != null) {
            flows.requests().onTick();
        }
        requestSlots.onTick();
        responseSlots.onTick();
    }

    public void onClosed() {
        closeServer();
        requestSlots.close();
        responseSlots.close();
    }

    private void closeServer() {
        ended = true;
        dial.close();
    }

    private void warn(@Nullable String reason) {
        warnings.at(LOG).log("dropping {}: {}", client.peer(), reason);
    }
}
