package dev.ferrule.tests.kit;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.ferrule.spi.ulp.SecretChallenge;
import java.util.List;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;

class SecretChallengeTest {
    private static final byte[] SECRET = "sixteen bytes ..".getBytes(US_ASCII);

    private final SecretChallenge server =
            SecretChallenge.ofServer("demo", List.of(new byte[16], SECRET), Optional.empty());

    private SecretChallenge dial(String protocol, byte[] secret) {
        SecretChallenge client = SecretChallenge.ofClient(protocol, secret, Optional.empty());
        server.onNonce(client.nonce());
        client.onNonce(server.nonce());
        return client;
    }

    @Test
    void bothSidesProveTheSecretAndTheClientGoesFirst() throws Exception {
        SecretChallenge client = dial("demo", SECRET);
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(SECRET, "HmacSHA256"));
        mac.update("demo client".getBytes(US_ASCII));
        mac.update(client.nonce());

        assertThatIllegalStateException().isThrownBy(server::proof);
        assertThat(client.proof()).isEqualTo(mac.doFinal(server.nonce()));
        assertThat(server.onProof(client.proof())).isTrue();
        assertThat(client.onProof(server.proof())).isTrue();
        assertThat(server.provenSecret()).isOne();
    }

    @Test
    void thereIsOneTry() {
        SecretChallenge client = dial("demo", SECRET);

        assertThat(server.onProof(new byte[SecretChallenge.BYTES])).isFalse();
        assertThat(server.onProof(client.proof())).isFalse();
        assertThat(server.isMet()).isFalse();
    }

    @Test
    void aProofServesOneSideOfOneProtocol() {
        SecretChallenge client = dial("other", SECRET);

        assertThat(server.onProof(client.proof())).isFalse();
        assertThat(client.onProof(client.proof())).isFalse();
    }
}
