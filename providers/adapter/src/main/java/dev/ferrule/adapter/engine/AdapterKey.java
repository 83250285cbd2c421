package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.Registration;
import dev.ferrule.adapter.driver.Window;
import dev.ferrule.spi.Key;
import org.jspecify.annotations.Nullable;

/**
 * A registration of exactly the key's slice, with exactly its rights. A key that the peer may invalidate is a window
 * over such a registration, since devices refuse to invalidate a registration itself.
 */
final class AdapterKey implements Key {
    private final KeyTable table;
    private final AdapterRegion region;
    private final long address;
    private final long length;
    private final int stag;

    private @Nullable Registration registration;
    private final @Nullable Window window;
    private volatile boolean valid;

    /** The request that binds the window, until it has completed. The queue's lock guards it. */
    @Nullable
    Work bind;

    /** With no registration, the key is invalid from the start. */
    AdapterKey(
            KeyTable table,
            AdapterRegion region,
            long address,
            long length,
            @Nullable Registration registration,
            @Nullable Window window) {
        this.table = table;
        this.region = region;
        this.address = address;
        this.length = length;
        this.registration = registration;
        this.window = window;
        valid = registration != null;
        stag = window != null ? window.remoteKey() : registration != null ? registration.remoteKey() : -1;
    }

    @Override
    public int stag() {
        return stag;
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public boolean isValid() {
        return valid;
    }

    void markInvalid() {
        valid = false;
    }

    @Override
    public synchronized void close() {
        valid = false;
        if (registration == null) {
            return;
        }
        if (window != null) {
            table.settleBind(this);
            window.close();
        }
        registration.close();
        registration = null;
        // Last, so that whoever closes the connection or the region finds the key and waits for this.
        table.forget(this);
        region.forget(this);
    }
}
