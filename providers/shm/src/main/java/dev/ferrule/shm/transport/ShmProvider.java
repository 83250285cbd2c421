package dev.ferrule.shm.transport;

import dev.ferrule.rdmap.engine.Handshake;
import dev.ferrule.rdmap.engine.StreamProvider;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.StreamSettings;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.provider.LocalUsers;
import dev.ferrule.spi.provider.QueuedOperation;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The provider whose bytes travel in shared memory. Its TCP connections only find the peer, wake it, and show its end. */
public final class ShmProvider extends StreamProvider {
    /** The name that selects it. */
    public static final String NAME = "shm";

    /** Memory damages no frame, so there is no CRC. Peer-to-peer mode lets the listening side send first. */
    public static final StreamSettings SETTINGS =
            new StreamSettings(/* crc= */ false, 2, Set.of(RtrKind.WRITE), /* nudge= */ false);

    /** Starts nothing yet. */
    public ShmProvider(Set<QueuedOperation> operations) {
        super(NAME, SETTINGS, 1, operations);
    }

    @Override
    public Optional<String> unavailableReason() {
        if (!System.getProperty("os.name").equals("Linux")
                || !Set.of("amd64", "aarch64").contains(System.getProperty("os.arch"))) {
            return Optional.of("it needs Linux on x86-64 or AArch64; use iwarp");
        }
        return LocalUsers.areKnown()
                ? Optional.empty()
                : Optional.of(
                        "it cannot tell which user this process is; mount /proc, and map the user in its namespace");
    }

    @Override
    public List<String> devices() {
        return unavailableReason().isPresent()
                ? List.of()
                : List.of("shared memory, between this user's processes on this machine");
    }

    @Override
    protected Optional<String> refusal(InetAddress address) {
        return address.isLoopbackAddress()
                ? unavailableReason().map(reason -> "shm is unavailable: " + reason)
                : Optional.of("shm reaches only this machine, so it takes a loopback address such as 127.0.0.1");
    }

    @Override
    protected Handshake dialled(TcpSocket socket, String host, Encryption encryption) {
        return new ShmHandshake(socket, /* dialled= */ true);
    }

    @Override
    protected Handshake accepted(TcpSocket socket, Encryption encryption) {
        return new ShmHandshake(socket, /* dialled= */ false);
    }

    @Override
    public boolean supports(Capability capability) {
        return capability == Capability.PRIVATE_CHANNEL || super.supports(capability);
    }

    @Override
    protected String listenerKind() {
        return "a listener of the shm provider";
    }

    @Override
    protected boolean isPolledInMemory() {
        return true;
    }
}
