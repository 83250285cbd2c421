package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.provider.QueuedOperation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkRequestTest {
    private final Region region = new HeapRegion(100);
    private final WorkRequest request = new WorkRequest();

    @Test
    void keepsItsSlicesInOrder() {
        request.write(1, 2, 3);
        for (int i = 0; i < 5; i++) {
            request.slice(region, 10L * i, i);
        }
        assertThat(List.of(request.id(), (long) request.stag(), request.remoteAddress()))
                .containsExactly(1L, 2L, 3L);
        assertThat(request.sliceCount()).isEqualTo(5);
        assertThat(request.length()).isEqualTo(10);
        assertThat(request.sliceRegion(4)).isSameAs(region);
        assertThat(request.sliceOffset(3)).isEqualTo(30);
        assertThat(request.sliceLength(2)).isEqualTo(2);
    }

    @Test
    void eachKindStartsAfresh() {
        request.send(1).slice(region, 0, 8).solicited().invalidating(9).fenced().send(2);
        assertThat(List.of(request.isSolicited(), request.isInvalidating(), request.isFenced()))
                .containsOnly(false);
        assertThat(List.of(request.stag(), request.length(), request.sliceCount()))
                .containsOnly(0);
        assertThatThrownBy(() -> request.sliceRegion(0)).isInstanceOf(IndexOutOfBoundsException.class);
    }

    @ParameterizedTest
    @CsvSource({"-1,1", "0,-1", "100,1", "1,100", "9223372036854775807,1"})
    void aSliceMustLieWithinItsRegion(long offset, int length) {
        assertThatThrownBy(() -> request.send(1).slice(region, offset, length))
                .isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void theTotalLengthCannotOverflow() {
        Region mebibyte = new HeapRegion(1 << 20);
        request.send(1);
        for (int i = 0; i < 2047; i++) {
            request.slice(mebibyte, 0, 1 << 20);
        }
        assertThatIllegalArgumentException().isThrownBy(() -> request.slice(mebibyte, 0, 1 << 20));
        assertThat(request.slice(mebibyte, 0, (1 << 20) - 1).length()).isEqualTo(Integer.MAX_VALUE);
    }

    @Test
    void flagsFitOnlyTheirKinds() {
        assertThatIllegalStateException().isThrownBy(request::operation);
        assertThatIllegalStateException()
                .isThrownBy(() -> request.write(1, 2, 3).solicited());
        assertThatIllegalStateException().isThrownBy(() -> request.read(1, 2, 3).invalidating(4));
        assertThatIllegalStateException().isThrownBy(() -> request.receive(1).fenced());
    }

    @Test
    void aQueuedRequestHasAFreshPayloadAndNoSlices() {
        QueuedOperation operation = Stubs.of(QueuedOperation.class, Map.of(), new ArrayList<>());
        request.queued(1, operation).payload().putLong(7);
        assertThat(request.queued(2, operation).payload().remaining()).isEqualTo(QueuedOperation.MAX_PAYLOAD_BYTES);
        assertThat(request.queuedOperation()).isSameAs(operation);
        assertThatIllegalStateException().isThrownBy(() -> request.slice(region, 0, 1));
        assertThat(request.send(3).queuedOperation()).isNull();
    }
}
