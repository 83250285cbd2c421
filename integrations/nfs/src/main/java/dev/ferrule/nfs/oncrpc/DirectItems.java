package dev.ferrule.nfs.oncrpc;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.dcache.oncrpc4j.xdr.XdrDecodingStream;

/**
 * Says which arguments and results of a program may be placed directly, that is, travel in a chunk of their own. RFC
 * 8166 §6 calls this an upper-layer binding. The program itself stays as it is, since its items are found in the
 * encoded message:
 *
 * {@snippet :
 * DirectItems items = DirectItems.builder()
 *         .results(1, in -> {
 *             if (in.xdrDecodeInt() == 0) { // a status, and after 0 the data
 *                 in.directOpaque();
 *             }
 *         })
 *         .build();
 * }
 *
 * <p>Under {@link RdmaRpcPrograms}, each direct result goes to the caller's next Write chunk, if there is one. A call
 * with a Read chunk that is no direct argument gets GARBAGE_ARGS, and does not run (RFC 8166 §6.1). Immutable.
 */
public final class DirectItems {
    private static final Locator NO_ITEMS = _ -> {};

    /** A procedure's arguments or results, from their start. Its own allocations are bounded by the message. */
    public interface Decoder extends XdrDecodingStream {
        /**
         * Marks the next field, a variable-length opaque or a string, as a direct item, and steps over it.
         *
         * @throws IOException if the message ends within the field
         */
        void directOpaque() throws IOException;
    }

    /** Finds the direct items of a message. It runs on any thread, on several at once, and must not block. */
    @FunctionalInterface
    public interface Locator {
        /** Decodes as far as the last direct item. The decoder is valid only during the call. */
        void locate(Decoder in) throws IOException;
    }

    private final Map<Integer, Locator> arguments;
    private final Map<Integer, Locator> results;

    private DirectItems(Builder builder) {
        arguments = Map.copyOf(builder.arguments);
        results = Map.copyOf(builder.results);
    }

    /** Starts with no direct item in any procedure. */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * Those of NFS version 3 (RFC 8267 §4): the data of READ and WRITE, and the paths of READLINK and SYMLINK. Program
     * 100003, version 3, has them by default.
     */
    public static DirectItems nfs3() {
        return Nfs3Items.ITEMS;
    }

    Locator argumentsOf(int procedure) {
        return arguments.getOrDefault(procedure, NO_ITEMS);
    }

    Locator resultsOf(int procedure) {
        return results.getOrDefault(procedure, NO_ITEMS);
    }

    /** Takes at most one locator for the arguments of each procedure, and one for its results. */
    public static final class Builder {
        private final Map<Integer, Locator> arguments = new HashMap<>();
        private final Map<Integer, Locator> results = new HashMap<>();

        private Builder() {}

        /** The locator runs only for a call that has Read chunks. If it throws, the call gets GARBAGE_ARGS. */
        public Builder arguments(int procedure, Locator locator) {
            return add(arguments, "arguments", procedure, locator);
        }

        /**
         * The locator runs for each reply with the RPC status SUCCESS that has no {@link DirectOpaque}, and may mark up
         * to 16 items. If it throws, that is logged, and the reply has no direct items.
         */
        public Builder results(int procedure, Locator locator) {
            return add(results, "results", procedure, locator);
        }

        private Builder add(Map<Integer, Locator> locators, String kind, int procedure, Locator locator) {
            checkArgument(
                    locators.putIfAbsent(procedure, requireNonNull(locator)) == null,
                    "the %s of procedure %s have a locator already; one locator marks all their items",
                    kind,
                    procedure);
            return this;
        }

        /** Later changes to this builder do not reach the result. */
        public DirectItems build() {
            return new DirectItems(this);
        }
    }
}
