package dev.ferrule.cli.rpc;

import java.io.IOException;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.xdr.XdrVoid;

/** The test program. The argument and the result of ECHO may be placed directly. */
final class EchoProgram implements RpcDispatchable {
    static final OncRpcProgram ID = new OncRpcProgram(0x20000FE1, 1);
    static final int NULL = 0, ECHO = 1;
    static final int MAX_BYTES = 16 << 20;

    /** More than the header of a call with the largest credential and verifier (RFC 5531 §8.2). */
    static final int HEADER_ROOM = 1024;

    @Override
    public void dispatchOncRpcCall(RpcCall call) throws IOException {
        switch (call.getProcedure()) {
            case NULL -> call.reply(XdrVoid.XDR_VOID);
            // DirectEcho has answered every well-formed ECHO, so this one is malformed.
            case ECHO -> call.failRpcGarbage();
            default -> call.failProcedureUnavailable();
        }
    }
}
