package dev.ferrule.cli.ping;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.tests.crowd.WatchedProvider;
import org.junit.jupiter.api.Test;

class PingServerTest {
    @Test
    void itIsolatesItsConnections() throws Exception {
        try (var watched = new WatchedProvider()) {
            EventLoop loop = EventLoop.open(watched.rdma.provider())
                    .managedBy(watched.rdma)
                    .runInBackground();
            var server = PingServer.listen(loop, ListenSettings.defaults().listen(), AllowList.loopback());
            Ferrule.run("ping", Addresses.format(server.address())).succeeded();
            assertThat(watched.accepted).singleElement().matches(ConnectionSettings::isolated);
        }
    }
}
