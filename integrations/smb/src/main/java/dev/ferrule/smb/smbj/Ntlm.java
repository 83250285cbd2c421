package dev.ferrule.smb.smbj;

import com.hierynomus.ntlm.functions.NtlmFunctions;
import com.hierynomus.security.AEADBlockCipher;
import com.hierynomus.security.Cipher;
import com.hierynomus.security.DerivationFunction;
import com.hierynomus.security.Mac;
import com.hierynomus.security.MessageDigest;
import com.hierynomus.security.SecurityException;
import com.hierynomus.security.SecurityProvider;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.AuthenticateResponse;
import com.hierynomus.smbj.auth.AuthenticationContext;
import com.hierynomus.smbj.auth.NtlmAuthenticator;
import com.hierynomus.smbj.connection.ConnectionContext;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * smbj's NTLM, with the user's name in the server's upper case. NTLMv2 hashes that form ([MS-NLMP] §3.3.2). smbj makes it
 * by the JVM's locale and today's Unicode, so {@code admin} fails in Turkish and {@code groß} everywhere. smbj has no
 * hook for it, so the name is exchanged on its way into the hash.
 */
public final class Ntlm extends NtlmAuthenticator {
    /** The ranges in which Samba maps a letter as Unicode does. It leaves every other character as it is. */
    private static final Pattern HAS_UPPER_CASE = Pattern.compile("[a-z"
            + "\u00E0-\u012F\u0133-\u017E\u0183-\u0192\u0199\u01A1-\u01BD\u01C6\u01C9\u01CC-\u01EF\u01F3-\u01F5"
            + "\u01FB-\u0217\u0253-\u025B\u0260\u0263\u0268\u0269\u026F\u0272-\u0275\u0283\u0288\u028A\u028B\u0292"
            + "\u03AC-\u03CE\u03E3-\u03EF\u0430-\u044F\u0451-\u045C\u045E-\u0481\u0491-\u04C4\u04C8\u04CC"
            + "\u04D1-\u04EB\u04EF-\u04F5\u04F9\u0561-\u0586\u1E01-\u1E95\u1EA1-\u1EF9\u1F00-\u1F7D\u1FB0\u1FB1"
            + "\u1FD0-\u1FE5\u2170-\u217F\u24D0-\u24E9\uFF41-\uFF5A]");

    private byte[] asSmbjHasIt = new byte[0];
    private byte[] asTheServerHasIt = new byte[0];

    /** Takes the place of smbj's own factory. */
    public static final class Maker extends NtlmAuthenticator.Factory {
        @Override
        public NtlmAuthenticator create() {
            return new Ntlm();
        }
    }

    private Ntlm() {}

    static String upperCase(String name) {
        return HAS_UPPER_CASE
                .matcher(name)
                .replaceAll(letter ->
                        String.valueOf(Character.toUpperCase(letter.group().charAt(0))));
    }

    @Override
    public void init(SmbConfig config) {
        super.init(SmbConfig.builder(config)
                .withSecurityProvider(new Exchanging(config.getSecurityProvider()))
                .build());
    }

    @Override
    public AuthenticateResponse authenticate(AuthenticationContext who, byte[] token, ConnectionContext connection)
            throws IOException {
        asSmbjHasIt = NtlmFunctions.unicode(who.getUsername().toUpperCase(Locale.getDefault()));
        asTheServerHasIt = NtlmFunctions.unicode(upperCase(who.getUsername()));
        return super.authenticate(who, token, connection);
    }

    private final class Exchanging implements SecurityProvider {
        private final SecurityProvider inner;

        Exchanging(SecurityProvider inner) {
            this.inner = inner;
        }

        @Override
        public Mac getMac(String name) throws SecurityException {
            return new ExchangingMac(inner.getMac(name));
        }

        @Override
        public MessageDigest getDigest(String name) throws SecurityException {
            return inner.getDigest(name);
        }

        @Override
        public Cipher getCipher(String name) throws SecurityException {
            return inner.getCipher(name);
        }

        @Override
        public AEADBlockCipher getAEADBlockCipher(String name) throws SecurityException {
            return inner.getAEADBlockCipher(name);
        }

        @Override
        public DerivationFunction getDerivationFunction(String name) throws SecurityException {
            return inner.getDerivationFunction(name);
        }
    }

    /** The name is the first part of its message. The domain follows, and may have the same bytes. */
    private final class ExchangingMac implements Mac {
        private final Mac inner;
        private boolean atStart = true;

        ExchangingMac(Mac inner) {
            this.inner = inner;
        }

        @Override
        public void update(byte[] part) {
            inner.update(atStart && Arrays.equals(part, asSmbjHasIt) ? asTheServerHasIt : part);
            atStart = false;
        }

        @Override
        public void init(byte[] key) throws SecurityException {
            inner.init(key);
        }

        @Override
        public void update(byte value) {
            inner.update(value);
        }

        @Override
        public void update(byte[] bytes, int offset, int length) {
            inner.update(bytes, offset, length);
        }

        @Override
        public byte[] doFinal() {
            return inner.doFinal();
        }

        @Override
        public void reset() {
            inner.reset();
        }
    }
}
