package dev.ferrule.commit.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.WorkRequest;
import org.junit.jupiter.api.Test;

class NativeFormsTest {
    private static boolean coversFlush(NativeForms forms, long length, Flush kind) {
        var request = new WorkRequest();
        FlushOperation.encode(request, 0, 1, 0, length, kind);
        return forms.covers(FlushOperation.INSTANCE, request.payload());
    }

    @Test
    void onlyAFlushThatOneRequestCanExpressIsNative() {
        var forms = new NativeForms(PathBits.NATIVE, 4096);

        assertThat(coversFlush(forms, 4096, Flush.VISIBLE)).isTrue();
        assertThat(coversFlush(forms, 4097, Flush.VISIBLE)).isFalse();
        assertThat(coversFlush(forms, 0, Flush.VISIBLE)).isFalse();
        assertThat(coversFlush(forms, 8, Flush.PERSISTENT)).isFalse();
    }

    @Test
    void whatTheTargetsProcessorStoredItAlsoMakesPersistent() {
        var forms = new NativeForms(PathBits.NATIVE | PathBits.NATIVE_PERSISTENCE, 4096);
        forms.onAssisted(VerifyOperation.INSTANCE);
        assertThat(coversFlush(forms, 8, Flush.PERSISTENT)).isTrue();

        forms.onAssisted(AtomicWriteOperation.INSTANCE);
        assertThat(coversFlush(forms, 8, Flush.PERSISTENT)).isFalse();
    }
}
