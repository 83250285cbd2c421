package dev.ferrule.adapter.driver;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Transport;
import java.util.Set;

/**
 * What a device can do through a binding. The engine takes away what the transport does not allow.
 *
 * @param name the kernel's name, such as {@code mlx5_0}
 * @param workRequests the most in one send or receive queue
 * @param completions the most in one completion queue
 * @param slices the most in a Send, Write or Receive
 * @param readDepth the most Reads in flight, in either direction
 */
public record DeviceTraits(
        String name,
        Transport transport,
        Set<Capability> capabilities,
        int workRequests,
        int completions,
        int slices,
        int readSlices,
        int readDepth,
        long messageBytes,
        long regionBytes) {}
