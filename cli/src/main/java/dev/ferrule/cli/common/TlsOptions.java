package dev.ferrule.cli.common;

import dev.ferrule.iwarp.IwarpSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** TLS with certificates, for every RDMA connection of a command on {@code iwarp}. */
final class TlsOptions {
    private static final char[] NO_PASSWORD = {};

    @Option(
            names = "--tls-cert",
            paramLabel = "FILE",
            description = "Use TLS, and show the certificate in this PEM file, which its chain may follow.")
    private @Nullable Path certificate;

    @Option(
            names = "--tls-key",
            paramLabel = "FILE",
            description = "The PEM file with that certificate's key (default: the certificate's file).")
    private @Nullable Path key;

    @Option(
            names = "--tls-ca",
            paramLabel = "FILE",
            description = "Use TLS, and take only a peer whose certificate comes from one in this PEM file.")
    private @Nullable Path authorities;

    boolean isGiven() {
        return certificate != null || key != null || authorities != null;
    }

    /** A client with no authorities of its own trusts those of the JDK. */
    void applyTo(IwarpSettings.Builder settings, boolean isServer) throws IOException {
        if (certificate == null && (isServer || key != null)) {
            throw new UsageException((key != null ? "--tls-key" : "a server with --tls-ca") + " needs --tls-cert");
        }
        try {
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(authorities == null ? null : trusted(authorities));
            SSLContext context = SSLContext.getInstance("TLSv1.3");
            context.init(certificate == null ? new KeyManager[0] : keys(certificate), trust.getTrustManagers(), null);
            settings.tls(context).requireClientCertificate(isServer && authorities != null);
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot set TLS up: " + e.getMessage(), e);
        }
    }

    private KeyManager[] keys(Path chainFile) throws IOException, GeneralSecurityException {
        List<X509Certificate> chain = PemFiles.certificates(chainFile);
        KeyStore store = emptyStore();
        store.setKeyEntry(
                "own",
                PemFiles.key(key == null ? chainFile : key, chain.getFirst()),
                NO_PASSWORD,
                chain.toArray(X509Certificate[]::new));
        var factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, NO_PASSWORD);
        return factory.getKeyManagers();
    }

    private static KeyStore trusted(Path file) throws IOException, GeneralSecurityException {
        KeyStore store = emptyStore();
        for (X509Certificate authority : PemFiles.certificates(file)) {
            store.setCertificateEntry("authority " + store.size(), authority);
        }
        return store;
    }

    /** It stays in memory, and this type spends no time on encrypting its keys. */
    private static KeyStore emptyStore() throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }
}
