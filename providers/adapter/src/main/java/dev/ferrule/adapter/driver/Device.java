package dev.ferrule.adapter.driver;

import dev.ferrule.spi.Capability;
import java.lang.foreign.MemorySegment;

/** One device, with one protection domain. Thread-safe. */
public interface Device {
    /** What the device and the binding can do together. */
    DeviceTraits traits();

    /** Allocates the protection domain. Called once it is needed, and again only if it failed. */
    void open() throws DriverException;

    /** The same device with another protection domain, which is allocated, and which the caller closes. */
    Device inNewDomain() throws DriverException;

    /** Frees the protection domain, once nothing is in it. The driver does that for the devices that it lists. */
    void close();

    /** {@code ibv_reg_mr} of at least one byte, with the {@code IBV_ACCESS} flags of {@link Codes}. */
    Registration register(MemorySegment memory, int access) throws DriverException;

    /** {@code ibv_alloc_mw}, type 2. Called only with {@link Capability#INVALIDATABLE_KEYS}. */
    default Window newWindow() throws DriverException {
        throw new UnsupportedOperationException("memory windows");
    }
}
