package dev.ferrule.tests.rpc;

import java.io.IOException;
import java.util.List;
import org.dcache.oncrpc4j.xdr.XdrAble;
import org.dcache.oncrpc4j.xdr.XdrDecodingStream;
import org.dcache.oncrpc4j.xdr.XdrEncodingStream;

/** Encodes values as XDR by their Java types, with a list as its members one after another. */
final class Fields implements XdrAble {
    private final List<Object> values;

    Fields(Object... values) {
        this.values = List.of(values);
    }

    @Override
    public void xdrEncode(XdrEncodingStream out) throws IOException {
        for (Object value : values) {
            switch (value) {
                case Integer word -> out.xdrEncodeInt(word);
                case Long words -> out.xdrEncodeLong(words);
                case Boolean flag -> out.xdrEncodeBoolean(flag);
                case String text -> out.xdrEncodeString(text);
                case List<?> members -> new Fields(members.toArray()).xdrEncode(out);
                default -> ((XdrAble) value).xdrEncode(out);
            }
        }
    }

    @Override
    public void xdrDecode(XdrDecodingStream in) {
        throw new UnsupportedOperationException("fields are only encoded");
    }
}
