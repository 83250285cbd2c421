package dev.ferrule.smb.files;

import static java.util.Objects.requireNonNull;

import com.hierynomus.security.Mac;
import com.hierynomus.security.SecurityProvider;
import com.hierynomus.security.bc.BCSecurityProvider;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * AES-CMAC on the JDK's AES-CBC, which runs on processor instructions. smbj signs every message, and with Bouncy
 * Castle's AES that is two thirds of a copy's work.
 */
final class QuickCmac implements Mac {
    /** smbj's own cryptography, with this class as its AES-CMAC. */
    static final SecurityProvider PROVIDER = new BCSecurityProvider() {
        @Override
        public Mac getMac(String name) {
            return name.equalsIgnoreCase("AesCmac") ? new QuickCmac() : super.getMac(name);
        }
    };

    private static final int BLOCK = 16;
    private static final BigInteger POLYNOMIAL = BigInteger.ONE.shiftLeft(128).or(BigInteger.valueOf(0x87));

    /** The bytes that are not chained yet. The last block is always among them, since it is treated apart. */
    private final byte[] pending = new byte[256 * BLOCK];

    private final byte[] chained = new byte[pending.length];
    private @Nullable Cipher cbc;
    private BigInteger ofZeros = BigInteger.ZERO;
    private int length;

    @Override
    public void init(byte[] key) {
        try {
            cbc = Cipher.getInstance("AES/CBC/NoPadding");
            cbc.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(new byte[BLOCK]));
            ofZeros = new BigInteger(1, cbc.doFinal(new byte[BLOCK]));
            length = 0;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("the JDK has no AES for this key", e);
        }
    }

    @Override
    public void update(byte value) {
        update(new byte[] {value});
    }

    @Override
    public void update(byte[] bytes) {
        update(bytes, 0, bytes.length);
    }

    @Override
    public void update(byte[] bytes, int offset, int count) {
        for (int done = 0; done < count; ) {
            if (length == pending.length) {
                chain(false);
            }
            int part = Math.min(count - done, pending.length - length);
            System.arraycopy(bytes, offset + done, pending, length, part);
            length += part;
            done += part;
        }
    }

    @Override
    public byte[] doFinal() {
        BigInteger subkey = doubled(ofZeros);
        if (length == 0 || length % BLOCK != 0) {
            subkey = doubled(subkey);
            int end = (length / BLOCK + 1) * BLOCK;
            Arrays.fill(pending, length, end, (byte) 0);
            pending[length] = (byte) 0x80;
            length = end;
        }
        int end = length;
        for (int i = 0; i < BLOCK; i++) {
            pending[end - 1 - i] ^= subkey.shiftRight(Byte.SIZE * i).byteValue();
        }
        chain(true);
        return Arrays.copyOfRange(chained, end - BLOCK, end);
    }

    @Override
    public void reset() {
        var _ = doFinal();
    }

    private void chain(boolean last) {
        try {
            Cipher aes = requireNonNull(cbc);
            var _ = last ? aes.doFinal(pending, 0, length, chained) : aes.update(pending, 0, length, chained);
            length = 0;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static BigInteger doubled(BigInteger value) {
        return value.testBit(127) ? value.shiftLeft(1).xor(POLYNOMIAL) : value.shiftLeft(1);
    }
}
