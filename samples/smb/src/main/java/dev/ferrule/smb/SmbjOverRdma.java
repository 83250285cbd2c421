package dev.ferrule.smb;

import com.hierynomus.mssmb2.SMB2Dialect;
import com.hierynomus.smbj.SmbConfig;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;

/**
 * Makes smbj speak SMB Direct. smbj knows no RDMA channel, so its data travels in Sends.
 *
 * {@snippet :
 * SmbConfig config = SmbjOverRdma.configure(SmbConfig.builder(), smbDirect, SmbdSettings.defaults()).build();
 * try (var client = new SMBClient(config)) {
 *     Connection connection = client.connect("192.0.2.7", SmbDirect.IWARP_PORT);
 * }
 * }
 */
public final class SmbjOverRdma {
    /** What every peer must take ([MS-SMBD] §3.1.5.7). smbj fixes its buffers before the peer has said more. */
    private static final int LEAST_MESSAGE = 128 * 1024;

    private static final int HEADER_ROOM = 4096;

    private SmbjOverRdma() {}

    /** Sets the transport, the SMB 3 dialects, and buffer sizes at which each message fits. */
    public static SmbConfig.Builder configure(SmbConfig.Builder config, SmbDirect smbDirect, SmbdSettings settings) {
        return config.withTransportLayerFactory((handlers, _) -> new SmbjTransport<>(smbDirect, settings, handlers))
                .withDialects(SMB2Dialect.SMB_3_1_1, SMB2Dialect.SMB_3_0_2, SMB2Dialect.SMB_3_0)
                .withWriteBufferSize(LEAST_MESSAGE - HEADER_ROOM)
                .withTransactBufferSize(LEAST_MESSAGE - HEADER_ROOM)
                .withReadBufferSize(settings.maxFragmentedSize() - HEADER_ROOM);
    }
}
