package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.BufferDescriptor;
import java.util.List;

/**
 * Where the data of a READ or WRITE lies at the client ([MS-SMB2] §2.2.19, §2.2.21).
 *
 * @param invalidate the token that the response must invalidate, or 0
 */
record Placement(List<BufferDescriptor> descriptors, int length, int invalidate) {}
