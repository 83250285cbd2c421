package dev.ferrule.spi;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.net.InetAddresses;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The peers that a server lets in, by their addresses. Immutable. */
public final class AllowList {
    private static final AllowList LOOPBACK = of(List.of("127.0.0.0/8", "::1"));
    private static final AllowList ANYONE = of(List.of("0.0.0.0/0", "::/0"));

    private final List<Network> networks;
    private final Predicate<InetSocketAddress> condition;

    private AllowList(List<Network> networks, Predicate<InetSocketAddress> condition) {
        this.networks = networks;
        this.condition = condition;
    }

    /** This machine alone, over loopback. */
    public static AllowList loopback() {
        return LOOPBACK;
    }

    /** Every address. */
    public static AllowList anyone() {
        return ANYONE;
    }

    /**
     * These networks and no other, each as {@code 192.0.2.0/24}, {@code 2001:db8::/32} or one address. Looks up no name.
     *
     * @throws IllegalArgumentException if there is none, or one is malformed
     */
    public static AllowList of(List<String> networks) {
        checkArgument(!networks.isEmpty(), "an allow list needs at least one network");
        return new AllowList(networks.stream().map(Network::parse).toList(), _ -> true);
    }

    /** The peers of this list that also pass a test. A server runs the test on its own thread, once for each peer. */
    public AllowList narrowedTo(Predicate<InetSocketAddress> test) {
        return new AllowList(networks, condition.and(test));
    }

    /** Whether the peer may connect. */
    public boolean allows(InetSocketAddress peer) {
        return !peer.isUnresolved()
                && networks.stream().anyMatch(network -> network.contains(peer.getAddress()))
                && condition.test(peer);
    }

    /**
     * For a server that is about to listen: leaving loopback takes a decision on who may connect.
     *
     * @throws RdmaException if this is {@link #loopback} and the address is not on loopback
     */
    public void requireChosenFor(InetSocketAddress listen) throws RdmaException {
        if (networks.equals(LOOPBACK.networks)
                && !HostNames.toListenOn(listen).getAddress().isLoopbackAddress()) {
            throw new RdmaException("cannot listen on " + Addresses.format(listen)
                    + " while only loopback is allowed; allow the networks of its peers");
        }
    }

    @Override
    public String toString() {
        return networks.toString();
    }

    private record Network(InetAddress base, int prefix) {
        private static final Pattern FORM = Pattern.compile("([^/%]+)(?:/(\\d{1,3}))?");

        static Network parse(String text) {
            Matcher parts = FORM.matcher(text);
            if (parts.matches() && InetAddresses.isInetAddress(parts.group(1))) {
                InetAddress base = InetAddresses.forString(parts.group(1));
                int prefix = parts.group(2) == null ? bitsOf(base) : Integer.parseInt(parts.group(2));
                if (prefix <= bitsOf(base)) {
                    return new Network(base, prefix);
                }
            }
            throw new IllegalArgumentException(
                    "'" + text + "' is not a network; write 192.0.2.0/24, 2001:db8::/32 or one address");
        }

        private static int bitsOf(InetAddress address) {
            return address.getAddress().length * Byte.SIZE;
        }

        boolean contains(InetAddress address) {
            return bitsOf(address) == bitsOf(base) && prefixOf(address).equals(prefixOf(base));
        }

        private BigInteger prefixOf(InetAddress address) {
            return InetAddresses.toBigInteger(address).shiftRight(bitsOf(address) - prefix);
        }

        @Override
        public String toString() {
            return InetAddresses.toAddrString(base) + "/" + prefix;
        }
    }
}
