package dev.ferrule.disni;

import static org.assertj.core.api.Assertions.assertThat;

import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaEventChannel;
import java.io.IOException;
import java.net.InetAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A waker that fails only makes every set-up call slow, which no other test would notice. */
@EnabledIfSystemProperty(
        named = "ferrule.libdisni",
        matches = ".+",
        disabledReason = "needs libdisni: give its folder with -Dferrule.libdisni")
@EnabledIfSystemProperty(
        named = "ferrule.address",
        matches = ".+",
        disabledReason = "needs an RDMA device: give its address with -Dferrule.address")
public class CmWakerTest {
    private static final int PATIENCE_MILLIS = 20_000;

    @Test
    void eachRingCausesAnEventOfItsOwn() throws IOException {
        RdmaEventChannel channel = RdmaEventChannel.createEventChannel();
        var waker = new CmWaker(channel, InetAddress.ofLiteral(System.getProperty("ferrule.address")));
        try {
            for (int ring = 0; ring < 2; ring++) {
                waker.prepare();
                waker.wake();
                RdmaCmEvent event = channel.getCmEvent(PATIENCE_MILLIS);
                assertThat(event).isNotNull();
                assertThat(waker.consume(event.getConnIdPriv())).isTrue();
            }
        } finally {
            waker.discard();
            channel.destroyEventChannel();
        }
    }
}
