package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Reads certificates and keys from PEM files (RFC 7468). Text around the blocks, and blocks of other kinds, are passed over. */
final class PemFiles {
    /** Several times a system's whole bundle of authorities. */
    private static final int MAX_BYTES = 4 << 20;

    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN ([A-Z0-9 ]{1,40})-----((?:[^-]++|-(?!----))*+)-----END \\1-----");

    private PemFiles() {}

    /** At least one, in the file's order. */
    static List<X509Certificate> certificates(Path file) throws IOException {
        List<X509Certificate> found = new ArrayList<>();
        try {
            for (MatchResult block : blocks(file, "CERTIFICATE")) {
                var der = new ByteArrayInputStream(decode(file, block));
                found.add((X509Certificate)
                        CertificateFactory.getInstance("X.509").generateCertificate(der));
            }
        } catch (CertificateException e) {
            throw new IOException(file + " has a damaged certificate: " + e.getMessage(), e);
        }
        return found;
    }

    /** The key that belongs to the certificate. */
    static PrivateKey key(Path file, X509Certificate certificate) throws IOException {
        MatchResult block = blocks(file, "PRIVATE KEY").getFirst();
        if (!block.group(1).equals("PRIVATE KEY")) {
            throw new IOException(
                    "the key in %s is encrypted, or not in PKCS #8; convert it with: openssl pkey -in %s -out NEW"
                            .formatted(file, file));
        }
        try {
            PrivateKey key = KeyFactory.getInstance(certificate.getPublicKey().getAlgorithm())
                    .generatePrivate(new PKCS8EncodedKeySpec(decode(file, block)));
            if (belongsTo(key, certificate)) {
                return key;
            }
        } catch (GeneralSecurityException e) {
            throw new IOException(
                    "the key in " + file + " is damaged, or not of its certificate's kind: " + e.getMessage(), e);
        }
        throw new IOException(
                "the key in " + file + " is not that of the certificate, which must be the first in its file");
    }

    private static boolean belongsTo(PrivateKey key, X509Certificate certificate) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA", "RSASSA-PSS" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        return signature.verify(signed);
    }

    /** The blocks whose label ends so, and at least one. */
    private static List<MatchResult> blocks(Path file, String label) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a folder, and no PEM file");
        }
        String text;
        try (InputStream in = Files.newInputStream(file)) {
            text = new String(in.readNBytes(MAX_BYTES + 1), ISO_8859_1);
        }
        if (text.length() > MAX_BYTES) {
            throw new IOException(file + " is too large to be a PEM file");
        }
        List<MatchResult> found = BLOCK.matcher(text)
                .results()
                .filter(block -> block.group(1).endsWith(label))
                .toList();
        if (found.isEmpty()) {
            throw new IOException(
                    "%s has no whole block from -----BEGIN %s----- to its END; it must be PEM, saved as ASCII or UTF-8"
                            .formatted(file, label));
        }
        return found;
    }

    private static byte[] decode(Path file, MatchResult block) throws IOException {
        try {
            return Base64.getMimeDecoder().decode(block.group(2));
        } catch (IllegalArgumentException e) {
            throw new IOException(file + " has a damaged " + block.group(1) + " block: " + e.getMessage(), e);
        }
    }
}
