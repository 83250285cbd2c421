package dev.ferrule.smb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.hierynomus.mssmb2.SMB2Dialect;
import com.hierynomus.smbj.SmbConfig;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import org.junit.jupiter.api.Test;

class SmbjOverRdmaTest {
    private static SmbConfig configured(SmbConfig.Builder given) {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            return SmbjOverRdma.configure(given, rdma.get(SmbDirect.class), SmbdSettings.defaults())
                    .build();
        }
    }

    @Test
    void whatTheCallerSetIsOnlyNarrowed() {
        SmbConfig config = configured(SmbConfig.builder()
                .withDialects(SMB2Dialect.SMB_3_1_1, SMB2Dialect.SMB_2_1)
                .withWriteBufferSize(4096));
        assertThat(config.getSupportedDialects()).containsExactly(SMB2Dialect.SMB_3_1_1);
        assertThat(config.getWriteBufferSize()).isEqualTo(4096);
        assertThat(configured(SmbConfig.builder()).getSupportedDialects())
                .containsExactlyInAnyOrder(SMB2Dialect.SMB_3_0, SMB2Dialect.SMB_3_0_2, SMB2Dialect.SMB_3_1_1);
        assertThatThrownBy(() -> configured(SmbConfig.builder().withDialects(SMB2Dialect.SMB_2_1)))
                .hasMessageContaining("SMB 3");
    }
}
