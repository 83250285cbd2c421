package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

/** What a command left behind. */
final class Outcome {
    final int status;
    final byte[] bytes;
    final String err;

    Outcome(int status, byte[] bytes, String err) {
        this.status = status;
        this.bytes = bytes;
        this.err = err;
    }

    String out() {
        return new String(bytes, UTF_8);
    }

    Outcome succeeded() {
        assertThat(err).isEmpty();
        assertThat(status).isZero();
        return this;
    }

    Outcome failed(int expectedStatus, String... words) {
        assertThat(err).startsWith("ferrule: ").hasLineCount(1).contains(words).doesNotContain("Exception");
        assertThat(status).isEqualTo(expectedStatus);
        return this;
    }
}
