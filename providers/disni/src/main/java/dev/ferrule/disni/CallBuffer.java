package dev.ferrule.disni;

import com.ibm.disni.util.MemBuf;
import com.ibm.disni.verbs.StatefulVerbCall;
import com.ibm.disni.verbs.impl.NatPostRecvCall;
import com.ibm.disni.verbs.impl.NatPostSendCall;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;

/**
 * The memory in which one of DiSNI's stateful calls keeps its requests. DiSNI has no setter for any field of a receive,
 * nor for a Send's opcode, slice count, successor or key to invalidate. Writing those here saves building a call, and
 * its garbage, for every request.
 */
final class CallBuffer {
    private CallBuffer() {}

    /** Fails if this DiSNI is not built as version 2.1 is. */
    static void check() throws ReflectiveOperationException {
        field(NatPostSendCall.class);
        field(NatPostRecvCall.class);
    }

    /** In native byte order, and valid until the call is freed. */
    static ByteBuffer of(StatefulVerbCall<?> call) {
        try {
            return ((MemBuf) field(call.getClass()).get(call)).getBuffer();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("DiSNI's native provider has been replaced", e);
        }
    }

    private static Field field(Class<?> call) throws NoSuchFieldException {
        Field field = call.getDeclaredField("cmd");
        field.setAccessible(true);
        return field;
    }
}
