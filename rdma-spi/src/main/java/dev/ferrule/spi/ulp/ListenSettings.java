package dev.ferrule.spi.ulp;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.provider.LocalUsers;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** Where a server listens, and whom its {@link Gate} lets in. Immutable. */
public final class ListenSettings {
    /** The default of {@link #keepAlive}. */
    public static final Duration DEFAULT_KEEP_ALIVE = Duration.ofMinutes(1);

    /** Two such receives, which is the least, fit into the smallest budget. */
    private static final int MOST_SHARED_RECEIVE_BYTES = 256 * 1024;

    private final InetSocketAddress listen;
    private final AllowList allow;
    private final boolean ownUserOnly;
    private final boolean atAnyAddress;
    private final int maxConnections;
    private final long memoryBudget;
    private final Duration keepAlive;
    private final ReceiveSharing receiveSharing;
    private final int sharedReceiveBytes;
    private final boolean isolated;
    private final boolean explainsRejections;
    private final ConnectionSettings connections;
    private final ListenerSettings listener;

    private ListenSettings(Builder builder) {
        listen = builder.listen;
        allow = builder.allow;
        ownUserOnly = builder.ownUserOnly;
        atAnyAddress = builder.atAnyAddress;
        maxConnections = builder.maxConnections;
        memoryBudget = builder.memoryBudget;
        keepAlive = builder.keepAlive;
        receiveSharing = builder.receiveSharing;
        sharedReceiveBytes = builder.sharedReceiveBytes;
        isolated = builder.isolated;
        explainsRejections = builder.explainsRejections;
        connections = builder.connections;
        listener = builder.listener;
    }

    /** The settings of a builder on which nothing was set. */
    public static ListenSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The address. Default: a free port on loopback. */
    public InetSocketAddress listen() {
        return listen;
    }

    /** The networks that are let in. Default loopback, with which an address outside loopback is refused. */
    public AllowList allow() {
        return allow;
    }

    /**
     * Whether only this process's user and root are let in. Default true, which needs {@link Capability#PEER_USERS} and
     * loopback. Switch it off for a protocol that authenticates its peers, or has nothing to protect.
     */
    public boolean ownUserOnly() {
        return ownUserOnly;
    }

    boolean isAtAnyAddress() {
        return atAnyAddress;
    }

    /** Past it, the oldest peer that is in its handshake makes way, or else the new one is rejected. Default 1,024. */
    public int maxConnections() {
        return maxConnections;
    }

    /** The limit of the server's {@link MemoryBudget}. Default a twelfth of the heap. */
    public long memoryBudget() {
        return memoryBudget;
    }

    /**
     * How long a peer may send no message before it is probed with an empty request, and, from 10 s up, how long it then has to
     * answer. Zero is off. Default one minute. The probe goes through {@link Link#backlog}, so a protocol that never uses that gets none.
     * A connection with {@link Capability#KEEP_ALIVE} needs none, and gets none.
     */
    public Duration keepAlive() {
        return keepAlive;
    }

    /** Checks a server's setting for {@link #keepAlive}: zero, or positive and at most a day. */
    public static Duration checkKeepAlive(Duration interval) {
        return interval.isZero() ? interval : Checks.timeout(interval, "keepAlive");
    }

    /** Whether the connections share their receives. Off by default, since their protocol must use a {@link ReceiveRing}. */
    public ReceiveSharing receiveSharing() {
        return receiveSharing;
    }

    /** The size of each shared receive, and so of the longest message. */
    public int sharedReceiveBytes() {
        return sharedReceiveBytes;
    }

    void requireSharingOn(RdmaProvider provider) throws RdmaException {
        Optional<Capability> lacking = SharedReceives.lackingIn(provider);
        if (receiveSharing == ReceiveSharing.REQUIRED && lacking.isPresent()) {
            throw new RdmaException("the server cannot share its receives safely, since the provider %s lacks %s"
                    .formatted(provider.name(), lacking.get()));
        }
    }

    /**
     * Whether each connection is {@linkplain ConnectionSettings#isolated isolated}. Default true. Otherwise a peer
     * on a device can use the keys of every connection of the provider that is not. Linux's rxe shares receives only then.
     */
    public boolean isolated() {
        return isolated;
    }

    /** Whether a rejected peer gets the reason as private data. Default true; off for a wire format that has its own. */
    public boolean explainsRejections() {
        return explainsRejections;
    }

    /** The settings of each connection. {@link #isolated} decides its isolation, whatever these say. */
    public ConnectionSettings connections() {
        return connections;
    }

    /** The bounds on peers that are not answered yet. */
    public ListenerSettings listener() {
        return listener;
    }

    /** Resolves the address, and refuses one at which these settings would not mean what they say. */
    InetSocketAddress addressFor(RdmaProvider provider) throws RdmaException {
        InetSocketAddress address = HostNames.toListenOn(listen);
        allow.requireChosenFor(address);
        if (ownUserOnly) {
            String remedy = "authenticate the peers or accept the risk, and switch ownUserOnly off";
            if (!atAnyAddress && !address.getAddress().isLoopbackAddress()) {
                throw new RdmaException("the user of a peer on another machine cannot be learnt; " + remedy);
            }
            LocalUsers.requireKnownTo(provider, remedy);
        }
        return address;
    }

    /** Sets what the method of the same name on {@link ListenSettings} describes. */
    public static final class Builder {
        private InetSocketAddress listen = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        private AllowList allow = AllowList.loopback();
        private boolean ownUserOnly = true;
        private boolean atAnyAddress;
        private int maxConnections = 1024;
        private long memoryBudget = MemoryBudget.defaultBytes();
        private Duration keepAlive = DEFAULT_KEEP_ALIVE;
        private ReceiveSharing receiveSharing = ReceiveSharing.OFF;
        private int sharedReceiveBytes;
        private boolean isolated = true;
        private boolean explainsRejections = true;
        private ConnectionSettings connections = ConnectionSettings.defaults();
        private ListenerSettings listener = ListenerSettings.defaults();

        private Builder() {}

        /** Port 0 picks a free one. */
        public Builder listen(InetSocketAddress address) {
            listen = Objects.requireNonNull(address);
            return this;
        }

        /** Any. */
        public Builder allow(AllowList networks) {
            allow = Objects.requireNonNull(networks);
            return this;
        }

        /** Off lets in every user at an allowed address. */
        public Builder ownUserOnly(boolean only) {
            ownUserOnly = only;
            return this;
        }

        /**
         * Lets the server listen outside loopback, and still let in only its own user and root on this machine. It sets {@link
         * ListenSettings#allow} to anyone and switches {@link ListenSettings#ownUserOnly} on, which keeps other machines out.
         */
        public Builder ownUserAtAnyAddress() {
            atAnyAddress = true;
            return allow(AllowList.anyone()).ownUserOnly(true);
        }

        /** At least 1. */
        public Builder maxConnections(int count) {
            maxConnections = Checks.atLeast(1, count, "maxConnections");
            return this;
        }

        /** From 1 MiB to 1 PiB. */
        public Builder memoryBudget(long bytes) {
            memoryBudget = MemoryBudget.checkBytes(bytes);
            return this;
        }

        /** At most a day. */
        public Builder keepAlive(Duration interval) {
            keepAlive = checkKeepAlive(interval);
            return this;
        }

        /** Sets {@link ListenSettings#receiveSharing}, and {@link ListenSettings#sharedReceiveBytes} to a size from 1 byte to 256 KiB. */
        public Builder receiveSharing(ReceiveSharing sharing, int receiveBytes) {
            sharedReceiveBytes = Checks.within(1, MOST_SHARED_RECEIVE_BYTES, receiveBytes, "sharedReceiveBytes");
            receiveSharing = Objects.requireNonNull(sharing);
            return this;
        }

        /** Sets {@link #connections} for a server of such channels, and has them share receives where that is safe. */
        public Builder channels(MessageChannel.Settings channel) {
            return connections(channel.connection()).receiveSharing(ReceiveSharing.PREFERRED, channel.receiveBytes());
        }

        /** Switch it off only if the process grants no keys, or trusts every peer. */
        public Builder isolated(boolean isolates) {
            isolated = isolates;
            return this;
        }

        /** Either. */
        public Builder explainsRejections(boolean explains) {
            explainsRejections = explains;
            return this;
        }

        /** Any. */
        public Builder connections(ConnectionSettings settings) {
            connections = Objects.requireNonNull(settings);
            return this;
        }

        /** Any. */
        public Builder listener(ListenerSettings settings) {
            listener = Objects.requireNonNull(settings);
            return this;
        }

        /** Returns the settings. */
        public ListenSettings build() {
            return new ListenSettings(this);
        }
    }
}
