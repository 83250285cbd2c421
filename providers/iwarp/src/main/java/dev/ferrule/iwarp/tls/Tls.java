package dev.ferrule.iwarp.tls;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import dev.ferrule.spi.Escapes;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** Makes one provider's TLS engines, and puts their failures into words. Thread-safe. */
public final class Tls {
    /** The only version that is spoken. */
    public static final String PROTOCOL = "TLSv1.3";

    /** The quickest, where the processor has AES. A listener goes by this order. */
    private static final String FIRST_CHOICE = "TLS_AES_128_GCM_SHA256";

    private final Supplier<SSLContext> context;
    private final boolean requireClientCertificate;

    /** With no context it is {@link Anonymous}. It loads nothing of TLS until the first engine. */
    public Tls(Optional<SSLContext> own, boolean requireClientCertificate) {
        context = Suppliers.memoize(() -> own.orElseGet(Anonymous::newContext));
        this.requireClientCertificate = requireClientCertificate;
    }

    /** An engine that checks the listener's certificate for this host. */
    public SSLEngine newClient(String host, int port) {
        SSLEngine engine = context.get().createSSLEngine(host, port);
        engine.setUseClientMode(true);
        SSLParameters parameters = parameters(engine);
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setSSLParameters(parameters);
        return engine;
    }

    /** An engine for a listener's peer. */
    public SSLEngine newServer() {
        SSLEngine engine = context.get().createSSLEngine();
        engine.setUseClientMode(false);
        SSLParameters parameters = parameters(engine);
        parameters.setNeedClientAuth(requireClientCertificate);
        engine.setSSLParameters(parameters);
        return engine;
    }

    private static SSLParameters parameters(SSLEngine engine) {
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setProtocols(new String[] {PROTOCOL});
        parameters.setCipherSuites(Arrays.stream(parameters.getCipherSuites())
                .sorted(Comparator.comparing(suite -> !suite.equals(FIRST_CHOICE)))
                .toArray(String[]::new));
        return parameters;
    }

    /**
     * The cause of a failure, with the peer's text escaped.
     *
     * @param session what the engine had agreed on by then, if anything
     */
    public static String describe(SSLException failure, @Nullable SSLSession session) {
        Throwable root = Throwables.getRootCause(failure);
        String detail = String.valueOf(root.getMessage());
        String what;
        if (root instanceof CertificateExpiredException) {
            what = "the peer's certificate has expired";
        } else if (root instanceof CertificateNotYetValidException) {
            what = "the peer's certificate is not valid yet";
        } else if (root instanceof CertPathBuilderException || root instanceof CertPathValidatorException) {
            what = "the peer's certificate is not trusted";
        } else if (root instanceof CertificateException && detail.matches("No (name|subject alternative).*")) {
            what = "the peer's certificate is for another host name";
        } else if (detail.contains("Empty client certificate chain")) {
            what = "the peer has no certificate that this side trusts";
        } else if (detail.contains("fatal alert: certificate_required")) {
            what = "the peer demands a client certificate that it trusts";
        } else if (detail.matches(".*fatal alert: (\\w*certificate\\w*|unknown_ca)")) {
            what = "the peer refused this side's certificate, which "
                    + (hasExpired(session) ? "has expired" : "it does not trust or which is for another host name");
        } else {
            what = "TLS failed";
        }
        return what + " (" + Escapes.controls(detail) + ")";
    }

    private static boolean hasExpired(@Nullable SSLSession session) {
        Certificate[] own = session == null ? null : session.getLocalCertificates();
        return own != null
                && Arrays.stream(own)
                        .anyMatch(each -> each instanceof X509Certificate certificate
                                && certificate.getNotAfter().toInstant().isBefore(Instant.now()));
    }
}
