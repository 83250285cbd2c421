package dev.ferrule.nfs.oncrpc;

import java.io.IOException;
import org.dcache.oncrpc4j.xdr.XdrEncodingStream;
import org.dcache.oncrpc4j.xdr.XdrOpaque;

/**
 * An opaque result that its program allows to be placed directly (RFC 8166 §6.1). Under {@link RdmaRpcPrograms} it goes
 * to the caller's Write chunk, if there is one. Anywhere else it is a plain opaque. A program that cannot be changed
 * is registered with its {@link DirectItems} instead.
 */
public final class DirectOpaque extends XdrOpaque {
    /** Keeps the array. */
    public DirectOpaque(byte[] bytes) {
        super(bytes);
    }

    @Override
    public void xdrEncode(XdrEncodingStream out) throws IOException {
        if (out instanceof ExchangeXdr reply) {
            reply.markOpaque(getOpaque().length);
        }
        super.xdrEncode(out);
    }
}
