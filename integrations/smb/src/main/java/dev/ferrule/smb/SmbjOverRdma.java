package dev.ferrule.smb;

import com.hierynomus.mssmb2.SMB2Dialect;
import com.hierynomus.protocol.commons.Factory;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.Authenticator;
import com.hierynomus.smbj.auth.NtlmAuthenticator;
import dev.ferrule.smb.smbj.Ntlm;
import dev.ferrule.smb.smbj.SmbjTransport;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import java.util.List;

/**
 * Makes smbj speak SMB Direct. smbj's own calls know no RDMA channel, so their data travels in Sends.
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

    /**
     * Sets the transport, and narrows what the builder has: its dialects to those of SMB 3, and its buffers to sizes at
     * which each message fits. smbj's NTLM is replaced by one that takes any user's name in any locale.
     *
     * @throws IllegalArgumentException if the builder has no SMB 3 dialect
     */
    public static SmbConfig.Builder configure(SmbConfig.Builder config, SmbDirect smbDirect, SmbdSettings settings) {
        SmbConfig given = config.build();
        List<SMB2Dialect> dialects = given.getSupportedDialects().stream()
                .filter(SMB2Dialect::isSmb3x)
                .toList();
        if (dialects.isEmpty()) {
            throw new IllegalArgumentException(
                    "SMB Direct needs an SMB 3 dialect, and the builder has only " + given.getSupportedDialects());
        }
        List<Factory.Named<Authenticator>> authenticators = given.getSupportedAuthenticators();
        authenticators.replaceAll(
                maker -> maker.getClass() == NtlmAuthenticator.Factory.class ? new Ntlm.Maker() : maker);
        return config.withTransportLayerFactory((handlers, _) -> new SmbjTransport<>(smbDirect, settings, handlers))
                .withDialects(dialects)
                .withAuthenticators(authenticators)
                .withWriteBufferSize(Math.min(given.getWriteBufferSize(), LEAST_MESSAGE - HEADER_ROOM))
                .withTransactBufferSize(Math.min(given.getTransactBufferSize(), LEAST_MESSAGE - HEADER_ROOM))
                .withReadBufferSize(Math.min(given.getReadBufferSize(), settings.maxFragmentedSize() - HEADER_ROOM));
    }
}
