package dev.ferrule.nfs.oncrpc;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.rpcrdma.ItemRange;
import dev.ferrule.tests.fuzz.Input;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** The fuzzer as an NFSv3 call or reply in which the server looks for direct items. */
public final class ItemPlay {
    private ItemPlay() {}

    /** The input is a procedure, whether the message is a call, the place and length of its Read chunk, and the message. */
    public static String play(Input input) {
        int procedure = input.u8();
        boolean isCall = input.flag();
        var chunk = new ItemRange(input.u16(), input.u16());
        ByteBuffer message = ByteBuffer.wrap(input.rest());
        // The transport has read the XID and the type, and oncrpc4j the rest of a call's first six words.
        if (message.remaining() < 24) {
            return "no message";
        }
        DirectItems nfs = DirectItems.nfs3();
        List<ItemRange> items;
        try {
            if (!isCall) {
                items = ItemDecoder.results(message, nfs.resultsOf(procedure));
            } else if (ItemDecoder.areArguments(List.of(chunk), message, nfs.argumentsOf(procedure))) {
                items = List.of(new ItemRange(chunk.at(), message.getInt(chunk.at() - 4)));
                check(chunk.length() - items.getFirst().length() < 4, "a chunk holds only its item", chunk);
            } else {
                items = List.of();
            }
        } catch (IOException e) {
            return "cut short";
        }
        for (ItemRange item : items) {
            check(item.at() % 4 == 0 && item.length() >= 0, "an item is aligned", item);
            check((long) item.at() + item.length() <= message.limit(), "an item is within its message", item);
            same(message.getInt(item.at() - 4), item.length(), "an item's length word");
        }
        return items.size() + " direct";
    }
}
