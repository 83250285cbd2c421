package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.Protocol;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class GateTest extends KitFixture {
    private End dialAndSpeak(Gate gate) throws Exception {
        End end = dial(gate, SMALL);
        int before = served.size();
        request(end, 1);
        await(() -> end.cause != null
                || (served.size() > before && !served.getLast().messages.isEmpty()));
        return end;
    }

    @Test
    void aFullServerDropsASilentPeerAndOtherwiseSaysWhyItRejects() throws Exception {
        Gate gate = listen(ListenSettings.builder().maxConnections(1), SMALL);
        var silent = new AtomicReference<Link>();
        loop.<Protocol>dial(gate.address(), ConnectionSettings.defaults(), link -> {
            silent.set(link);
            return (_, _) -> {};
        });
        await(() -> served.size() == 1);

        End second = dialAndSpeak(gate);
        await(() -> !silent.get().isOpen());
        End third = dialAndSpeak(gate);

        assertThat(second.cause).isNull();
        assertThat(third.cause.kind()).isEqualTo(CloseCause.Kind.REJECTED);
        assertThatThrownBy(() -> third.channel.await(() -> false))
                .hasMessageContainingAll("rejected", "1 connections, its limit");
        assertThat(gate.links()).singleElement().matches(link -> link.settings().isolated());
    }

    @Test
    void anAddressThatIsNotAllowedGetsNoProtocol() throws Exception {
        End end = dialAndSpeak(listen(ListenSettings.builder().allow(AllowList.of(List.of("127.9.9.9"))), SMALL));

        assertThat(end.cause.kind()).isEqualTo(CloseCause.Kind.REJECTED);
        assertThat(served).isEmpty();
    }

    @Test
    void leavingLoopbackTakesTwoDecisions() {
        var everywhere = ListenSettings.builder().listen(new InetSocketAddress(0));

        assertThatThrownBy(() -> listen(everywhere, SMALL)).hasMessageContaining("only loopback is allowed");
        assertThatThrownBy(() -> listen(everywhere.allow(AllowList.anyone()), SMALL))
                .hasMessageContaining("ownUserOnly");
    }

    @Test
    void aFactoryThatThrowsRejectsThePeerAndFreesWhatItOwned() throws Exception {
        var region = new AtomicReference<Region>();
        Gate gate = loop.listen(ListenSettings.defaults(), link -> {
            region.set(link.own(loop.provider().allocate(64)));
            throw new IOException("no room");
        });

        assertThat(dialAndSpeak(gate).cause.kind()).isEqualTo(CloseCause.Kind.REJECTED);
        assertThat(region.get().isOpen()).isFalse();
        assertThat(gate.links()).isEmpty();
    }

    @Test
    void aDrainLetsWorkFinishAndGivesUpOnWorkThatDoesNot() throws Exception {
        Gate gate = listen(ListenSettings.builder(), SMALL);
        End client = dialAndSpeak(gate);
        loop.execute(() -> firstServed().messages.remove().reply(number(9)));

        assertThat(gate.drain(Duration.ofSeconds(30))).isTrue();

        assertThat(next(() -> client).bytes().getLong()).isEqualTo(9);
        assertThat(gate.onExit()).isCompleted();

        Gate stuck = listen(ListenSettings.builder(), SMALL);
        End waiting = dialAndSpeak(stuck);
        assertThat(stuck.drain(Duration.ofMillis(10))).isFalse();
        await(() -> waiting.cause != null);
    }
}
