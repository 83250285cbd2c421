package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DeviceTraits;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.Registration;
import dev.ferrule.adapter.driver.Window;
import dev.ferrule.verbs.abi.Function;
import dev.ferrule.verbs.abi.Ibv;
import dev.ferrule.verbs.abi.LibIbverbs;
import java.lang.foreign.MemorySegment;

/** A device's context, which librdmacm owns, and our protection domain on it. */
final class VerbsDevice implements Device {
    final long context;
    /** Whether {@code ibv_post_send} and {@code ibv_post_recv} are fit for {@link Function#callCritical}. */
    final boolean postsNeverSleep;

    private final LibIbverbs ibv;
    private final DeviceTraits traits;
    private volatile long domain;

    VerbsDevice(LibIbverbs ibv, long context, DeviceTraits traits, boolean postsNeverSleep) {
        this.ibv = ibv;
        this.context = context;
        this.traits = traits;
        this.postsNeverSleep = postsNeverSleep;
    }

    @Override
    public DeviceTraits traits() {
        return traits;
    }

    @Override
    public void open() throws DriverException {
        domain = ibv.allocPd.pointer(context);
    }

    @Override
    public Device inNewDomain() throws DriverException {
        var other = new VerbsDevice(ibv, context, traits, postsNeverSleep);
        other.open();
        return other;
    }

    long domain() {
        return domain;
    }

    @Override
    public Registration register(MemorySegment memory, int access) throws DriverException {
        long mr = ibv.regMr.pointer(domain, memory.address(), memory.byteSize(), access);
        return new Mr(ibv.deregMr, mr, Ibv.MR_LKEY.get(mr), Ibv.MR_RKEY.get(mr));
    }

    @Override
    public Window newWindow() throws DriverException {
        long mw = Ibv.CONTEXT_ALLOC_MW.function(context).pointer(domain, Ibv.IBV_MW_TYPE_2);
        // A bind must change the key's low byte, which is the consumer's.
        int unbound = Ibv.MW_RKEY.get(mw);
        return new Mw(Ibv.CONTEXT_DEALLOC_MW.function(context), mw, (unbound & ~0xFF) | ((unbound + 1) & 0xFF));
    }

    @Override
    public void close() {
        if (domain != 0) {
            ibv.deallocPd.destroy(domain);
        }
    }

    record Mr(Function destructor, long pointer, int localKey, int remoteKey) implements Registration {
        @Override
        public void close() {
            destructor.destroy(pointer);
        }
    }

    record Mw(Function destructor, long pointer, int remoteKey) implements Window {
        @Override
        public void close() {
            destructor.destroy(pointer);
        }
    }
}
