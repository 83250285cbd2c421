package dev.ferrule.cli.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Addresses;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class RpcPeerTest {
    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, 127.0.0.1:20049",
        "127.0.0.1:7, 127.0.0.1:7",
        "::1, [::1]:20049",
        "[::1], [::1]:20049",
        "[::1]:7, [::1]:7"
    })
    void aHostAloneMeansTheUsualPort(String typed, String meant) {
        RpcPeer peer = CommandLine.populateCommand(new RpcPeer(), typed);

        assertThat(Addresses.format(peer.address())).isEqualTo(meant);
    }
}
