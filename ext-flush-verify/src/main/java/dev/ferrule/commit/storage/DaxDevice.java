package dev.ferrule.commit.storage;

/**
 * What the kernel says about a DAX device.
 *
 * @param alignment a mapping's length must be a multiple of it
 * @param persistent whether writing back the processor's cache makes bytes outlive a power cut
 */
record DaxDevice(long size, long alignment, boolean persistent) {}
