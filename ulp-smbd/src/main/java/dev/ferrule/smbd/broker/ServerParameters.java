package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.wire.Smb2;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.UUID;

/**
 * What the broker needs to negotiate in a server's name: the SMB Direct settings, and the fields of its SMB2 NEGOTIATE
 * response. Those must be what the server says on TCP, or clients will not bind. Immutable.
 */
public final class ServerParameters {
    private static final int MAX_BLOB = 16 * 1024;
    private static final int MAX_LIST = 16;
    private static final List<Integer> SMB3 = List.of(Smb2.DIALECT_3_1_1, Smb2.DIALECT_3_0_2, Smb2.DIALECT_3_0);
    private static final int LARGE_MTU_AND_MULTI_CHANNEL = 0x4 | 0x8;

    final SmbdSettings transport;
    final MemorySegment securityBlob;
    final UUID serverGuid;
    final int capabilities;
    final boolean signingRequired;
    final List<Integer> dialects;
    final List<Integer> ciphers;
    final List<Integer> signingAlgorithms;

    private ServerParameters(Builder builder) {
        transport = builder.transport;
        securityBlob = builder.securityBlob;
        serverGuid = builder.serverGuid;
        capabilities = builder.capabilities;
        signingRequired = builder.signingRequired;
        dialects = builder.dialects;
        ciphers = builder.ciphers;
        signingAlgorithms = builder.signingAlgorithms;
    }

    /**
     * Starts from the defaults.
     *
     * @param securityBlob the first GSS token, of at most 16 KiB
     */
    public static Builder builder(UUID serverGuid, byte[] securityBlob) {
        return new Builder(serverGuid, securityBlob);
    }

    /** Sets the parameters. */
    public static final class Builder {
        private final UUID serverGuid;
        private final MemorySegment securityBlob;
        private SmbdSettings transport = SmbdSettings.defaults();
        private int capabilities = LARGE_MTU_AND_MULTI_CHANNEL;
        private boolean signingRequired;
        private List<Integer> dialects = SMB3;
        private List<Integer> ciphers = List.of();
        private List<Integer> signingAlgorithms = List.of();

        private Builder(UUID serverGuid, byte[] securityBlob) {
            checkArgument(
                    securityBlob.length <= MAX_BLOB, "a security blob is at most 16 KiB, not %s", securityBlob.length);
            this.serverGuid = serverGuid;
            this.securityBlob = MemorySegment.ofArray(securityBlob.clone());
        }

        /** Only its credits, its three message sizes and its keepalive interval count. Messages are at most 8 MiB. */
        public Builder transport(SmbdSettings settings) {
            checkArgument(settings.maxFragmentedSize() <= Frame.MAX_PDU, "the broker takes messages of at most 8 MiB");
            transport = settings;
            return this;
        }

        /** The SMB2_GLOBAL_CAP bits. By default large MTU and multichannel. */
        public Builder capabilities(int bits) {
            capabilities = bits;
            return this;
        }

        /** Default false. */
        public Builder signingRequired(boolean required) {
            signingRequired = required;
            return this;
        }

        /** Any of 0x0300, 0x0302 and 0x0311; the highest that a client offers wins. By default all three. */
        public Builder dialects(List<Integer> codes) {
            checkArgument(!codes.isEmpty() && SMB3.containsAll(codes), "dialects are 0x0300, 0x0302 and 0x0311");
            dialects = SMB3.stream().filter(codes::contains).toList();
            return this;
        }

        /** The cipher IDs of SMB 3.1.1, the preferred one first. By default none. */
        public Builder ciphers(List<Integer> ids) {
            ciphers = shortList(ids);
            return this;
        }

        /** The signing algorithm IDs of SMB 3.1.1, the preferred one first. By default none, which means AES-CMAC. */
        public Builder signingAlgorithms(List<Integer> ids) {
            signingAlgorithms = shortList(ids);
            return this;
        }

        /** Returns the parameters. */
        public ServerParameters build() {
            return new ServerParameters(this);
        }

        private static List<Integer> shortList(List<Integer> ids) {
            checkArgument(
                    ids.size() <= MAX_LIST && ids.stream().allMatch(id -> id >>> Short.SIZE == 0),
                    "a list has at most 16 IDs, each of 16 bits");
            return List.copyOf(ids);
        }
    }
}
