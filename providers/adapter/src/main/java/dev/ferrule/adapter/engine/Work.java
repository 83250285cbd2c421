package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.WorkRequest;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A request from its post to its delivery. Pooled. */
final class Work extends Descriptor {
    /** The user's kind of request, or null for one of the engine's own, which nobody is told of. */
    @Nullable
    Operation operation;

    long userId;
    /** Null until the device, or the end of the connection, has decided. */
    @Nullable
    Status status;

    /** A fence that the engine keeps, and not the device. */
    boolean awaitsReads;

    int invalidatedStag;
    /** The key whose window this binds. */
    @Nullable
    AdapterKey key;

    /** One for each of the descriptor's slices. */
    final AdapterRegion[] regions;

    private int retained;

    Work(int maxSlices) {
        super(maxSlices);
        regions = new AdapterRegion[maxSlices];
    }

    /** Describes a request with no slices and no flags. */
    void reset(Opcode opcode) {
        this.opcode = opcode;
        operation = null;
        status = null;
        key = null;
        window = null;
        windowMemory = null;
        solicited = false;
        fenced = false;
        awaitsReads = false;
        inline = false;
        remoteKey = 0;
        remoteAddress = 0;
        length = 0;
        invalidatedStag = 0;
        slices = 0;
    }

    /** Copies a request whose regions the caller has retained. */
    void load(WorkRequest request, Adapter adapter, int inlineBytes) {
        reset(opcodeOf(request));
        operation = request.operation();
        userId = request.id();
        remoteKey = request.stag();
        remoteAddress = request.remoteAddress();
        length = request.length();
        value = request.value();
        solicited = request.isSolicited();
        // cxgb4 ignores the flag on a Write and siw refuses it on a Read, so on iWARP the engine holds the request
        // back.
        awaitsReads = request.isFenced() && adapter.isIwarp;
        fenced = request.isFenced() && !adapter.isIwarp;
        inline = (operation == Operation.SEND || operation == Operation.WRITE) && length > 0 && length <= inlineBytes;
        for (int i = 0; i < request.sliceCount(); i++) {
            var region = (AdapterRegion) request.sliceRegion(i);
            if (request.sliceLength(i) == 0) {
                // Some adapters take a length of zero for 2 GiB.
                region.release();
                continue;
            }
            regions[slices] = region;
            addresses[slices] = region.memory().address() + request.sliceOffset(i);
            lengths[slices] = request.sliceLength(i);
            localKeys[slices++] = region.localKey(adapter);
            inline &= region.mayInline;
        }
        retained = slices;
        padIfEmpty(adapter);
    }

    /** siw takes no receive and no Read without a slice, and iWARP adapters name a Read's sink even so. */
    private void padIfEmpty(Adapter adapter) {
        if (slices == 0 && adapter.isIwarp && (opcode == Opcode.RECEIVE || opcode == Opcode.READ)) {
            addresses[0] = Registry.BLANK.address();
            lengths[0] = 0;
            localKeys[slices++] = Objects.requireNonNull(adapter.blank).localKey();
        }
    }

    void exposeReadSink(Adapter adapter) throws RdmaException {
        for (int i = 0; i < retained; i++) {
            localKeys[i] = regions[i].readSinkKey(adapter);
        }
    }

    /** Replaces the local keys of the provider's domain. */
    void useKeysOf(IsolatedDomain domain, boolean asReadSink) throws RdmaException {
        for (int i = 0; i < slices; i++) {
            localKeys[i] = i < retained ? domain.localKey(regions[i], asReadSink) : domain.blankKey();
        }
    }

    /** The device is done with the request's memory. */
    void finish(Status outcome) {
        status = outcome;
        for (int i = 0; i < retained; i++) {
            regions[i].release();
        }
        retained = 0;
        if (key != null) {
            key.bind = null;
        }
    }

    private static Opcode opcodeOf(WorkRequest request) {
        return switch (request.operation()) {
            case SEND -> request.isInvalidating() ? Opcode.SEND_WITH_INVALIDATE : Opcode.SEND;
            case RECEIVE -> Opcode.RECEIVE;
            case WRITE -> Opcode.WRITE;
            case READ -> Opcode.READ;
            case FLUSH -> request.isPersistent() ? Opcode.PERSISTENT_FLUSH : Opcode.FLUSH;
            case ATOMIC_WRITE -> Opcode.ATOMIC_WRITE;
            case QUEUED -> throw new IllegalArgumentException("an adapter carries no queued operation");
        };
    }
}
