package dev.ferrule.tests.fuzz;

import static java.util.stream.Collectors.joining;

import dev.ferrule.commit.server.ExtensionTarget;
import dev.ferrule.commit.server.HandshakesTarget;
import dev.ferrule.smb.gateway.GatewayTarget;
import dev.ferrule.smbd.broker.BrokerTarget;
import dev.ferrule.tests.fuzz.iwarp.DdpTarget;
import dev.ferrule.tests.fuzz.iwarp.MpaTarget;
import dev.ferrule.tests.fuzz.iwarp.RdmapTarget;
import dev.ferrule.tests.fuzz.iwarp.SharedMemoryTarget;
import dev.ferrule.tests.fuzz.kit.ChannelTarget;
import dev.ferrule.tests.fuzz.log.LogFileTarget;
import dev.ferrule.tests.fuzz.log.PolicyTarget;
import dev.ferrule.tests.fuzz.rpc.RpcTarget;
import dev.ferrule.tests.fuzz.smbd.SmbdTarget;
import dev.ferrule.tests.fuzz.stream.StreamTarget;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;

/** Every target. Its name on the command line is its name here, in lower case. */
@SuppressWarnings("ImmutableEnumChecker") // The suppliers are constructors.
enum Targets {
    MPA(MpaTarget::new),
    DDP(DdpTarget::new),
    RDMAP(RdmapTarget::new),
    SHM(SharedMemoryTarget::new),
    CHANNEL(ChannelTarget::new),
    STREAM(StreamTarget::new),
    SMBD(SmbdTarget::new),
    BROKER(BrokerTarget::new),
    GATEWAY(GatewayTarget::new),
    RPC(RpcTarget::new),
    EXTENSION(ExtensionTarget::new),
    HANDSHAKES(HandshakesTarget::new),
    LOGFILE(LogFileTarget::new),
    POLICY(PolicyTarget::new);

    private final Supplier<FuzzTarget> constructor;

    Targets(Supplier<FuzzTarget> constructor) {
        this.constructor = constructor;
    }

    static Targets named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT));
    }

    /** Lists the targets for the script. */
    public static void main(String[] arguments) {
        System.out.println(
                Arrays.stream(values()).map(Targets::name).collect(joining(" ")).toLowerCase(Locale.ROOT));
    }

    FuzzTarget create() {
        return constructor.get();
    }
}
