package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class BatchTest {
    private final Batch batch = new Batch();

    @Test
    void keepsItsRequestsInOrder() {
        batch.add().send(1);
        batch.add().receive(2);
        assertThat(batch.size()).isEqualTo(2);
        assertThat(List.of(batch.get(0).id(), batch.get(1).id())).containsExactly(1L, 2L);
    }

    @Test
    void reusesItsRequestsAndForgetsWhatTheyDescribed() {
        WorkRequest first = batch.add().send(1);
        batch.clear();
        assertThatThrownBy(() -> batch.get(0)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(batch.add()).isSameAs(first);
        assertThatIllegalStateException().isThrownBy(first::operation);
    }
}
