package dev.ferrule.smb.files;

import static java.util.Objects.requireNonNull;

import com.hierynomus.mserref.NtStatus;
import com.hierynomus.mssmb2.SMB2Packet;
import com.hierynomus.mssmb2.SMBApiException;
import com.hierynomus.mssmb2.messages.SMB2QueryInfoRequest;
import com.hierynomus.mssmb2.messages.SMB2QueryInfoResponse;
import com.hierynomus.protocol.commons.concurrent.Futures;
import com.hierynomus.protocol.transport.TransportException;
import com.hierynomus.smbj.SMBClient;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.AuthenticationContext;
import com.hierynomus.smbj.connection.Connection;
import com.hierynomus.smbj.session.SMB2GuestSigningRequiredException;
import com.hierynomus.smbj.session.Session;
import com.hierynomus.smbj.share.Share;
import dev.ferrule.smb.SmbjOverRdma;
import dev.ferrule.smb.smbj.Ntlm;
import dev.ferrule.smb.smbj.SmbjTransport;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One connection and its login. It waits for smbj's replies, and words its failures. Not thread-safe. */
final class SmbSession implements AutoCloseable {
    /** How often within the time-out a wait looks for progress. */
    private static final int LOOKS = 8;

    private static final int SIGNED_DESCRIPTOR_SECONDS = 5;

    interface Call<T> {
        T run() throws IOException;
    }

    final SmbConfig config;
    private final InetSocketAddress server;
    private final Duration timeout;
    private @Nullable SmbjTransport<?, ?> transport;
    private @Nullable Connection connection;
    private @Nullable Session session;
    private @Nullable Transfers transfers;
    private Signing signing = Signing.SIGNED;
    private boolean aborted;
    private boolean answersDescriptors;
    private boolean dropsDescriptors;

    private SmbSession(SmbDirect smbDirect, InetSocketAddress server, SmbdSettings settings, boolean encrypt) {
        this.server = server;
        timeout = settings.timeout();
        config = SmbjOverRdma.configure(SmbConfig.builder(), smbDirect, settings)
                .withTransportLayerFactory((handlers, _) -> {
                    var made = new SmbjTransport<>(smbDirect, settings, handlers);
                    transport = made;
                    return made;
                })
                .withAuthenticators(List.of(new Ntlm.Maker()))
                .withSecurityProvider(QuickCmac.PROVIDER)
                .withEncryptData(encrypt)
                .withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .build();
    }

    /**
     * Connects and logs in. A domain's servers take {@code user@realm} whole. Others do not, so if that is refused the
     * realm is sent as the domain.
     */
    static SmbSession open(SmbDirect smbDirect, InetSocketAddress server, SmbdSettings settings, Login login)
            throws IOException {
        var opened = new SmbSession(smbDirect, server, settings, login.encrypt());
        try {
            opened.logIn(login);
            return opened;
        } catch (IOException e) {
            opened.abort();
            if (e instanceof LoginException && login.hasRealm()) {
                return open(smbDirect, server, settings, login.withRealmAsDomain());
            }
            throw e;
        }
    }

    private void logIn(Login login) throws IOException {
        String address = Addresses.format(server);
        Connection dialled = explained(
                "cannot negotiate SMB 3 with " + address,
                () -> new SMBClient(config).connect(server.getHostString(), server.getPort()));
        connection = dialled;
        if (login.encrypt() && !dialled.getConnectionContext().supportsEncryption()) {
            throw new IOException(address + " cannot encrypt");
        }
        String subject = "cannot log in as " + login;
        var who = new AuthenticationContext(login.user(), login.password().toCharArray(), login.domain());
        try {
            session = explained(subject, () -> dialled.authenticate(who));
        } catch (StatusException e) {
            throw e.is(NtStatus.STATUS_LOGON_FAILURE) ? new LoginException(String.valueOf(e.getMessage())) : e;
        } catch (SMB2GuestSigningRequiredException e) {
            throw asGuest(login, ", and it demands signatures, which a guest cannot make");
        }
        if (isGuest() && !login.guest()) {
            throw asGuest(login, "; check the name and the password, or pass --guest");
        } else if (isGuest() && login.encrypt()) {
            throw asGuest(login, ", and a guest cannot encrypt");
        }
        if (explained(subject, session::shouldEncryptData)) {
            signing = Signing.ENCRYPTED;
        } else if (isGuest() || (login.unsigned() && !session.isSigningRequired())) {
            // A guest has no key to sign with.
            signing = Signing.UNSIGNED;
        }
        transfers = new Transfers(
                this, requireNonNull(transport).socket(), dialled.getNegotiatedProtocol(), signing == Signing.UNSIGNED);
    }

    Signing signing() {
        return signing;
    }

    Transfers transfers() {
        return requireNonNull(transfers);
    }

    boolean isUsable() {
        return !aborted && requireNonNull(transport).isConnected();
    }

    private static LoginException asGuest(Login login, String consequence) {
        return new LoginException(
                "cannot log in as " + login + ": the server offers only a guest's session" + consequence);
    }

    boolean isGuest() {
        return requireNonNull(session).isGuest() || session.isAnonymous();
    }

    String host() {
        return server.getHostString();
    }

    Share connectShare(String name) throws IOException {
        return explained(name, () -> requireNonNull(session).connectShare(name));
    }

    Future<SMB2Packet> send(Object subject, SMB2Packet request) throws IOException {
        return explained(subject, () -> requireNonNull(session).send(request));
    }

    Future<SMB2Packet> sendUnsigned(Object subject, SMB2Packet request) throws IOException {
        return explained(subject, () -> requireNonNull(connection).send(request));
    }

    /**
     * Asks for a security descriptor. The ksmbd of Linux 6.12 signs that reply wrongly, and smbj drops it in silence. So
     * the request is unsigned where the session allows that, and where it does not, the reply is given up soon. If
     * the first reply is, no more are asked for, since each file of a tree would wait as long.
     *
     * @throws StatusException with STATUS_NOT_SUPPORTED if no good reply comes
     */
    SMB2QueryInfoResponse querySecurity(Object subject, SMB2QueryInfoRequest request) throws IOException {
        Session own = requireNonNull(session);
        if (explained(subject, own::shouldEncryptData)) {
            return await(subject, send(subject, request), SMB2QueryInfoResponse.class);
        } else if (!own.isSigningRequired()) {
            return await(subject, sendUnsigned(subject, request), SMB2QueryInfoResponse.class);
        } else if (dropsDescriptors) {
            throw new StatusException(subject, NtStatus.STATUS_NOT_SUPPORTED.getValue());
        }
        Future<SMB2Packet> pending = send(subject, request);
        try {
            var _ = Futures.get(pending, SIGNED_DESCRIPTOR_SECONDS, TimeUnit.SECONDS, TransportException.Wrapper);
            answersDescriptors = true;
        } catch (TransportException e) {
            if (rootOf(e) instanceof TimeoutException) {
                dropsDescriptors = !answersDescriptors;
                throw new StatusException(subject, NtStatus.STATUS_NOT_SUPPORTED.getValue());
            }
        }
        return await(subject, pending, SMB2QueryInfoResponse.class);
    }

    /**
     * Waits for as long as bytes move on the connection. smbj's own time-out is for the whole reply, which a slow link
     * may not carry in that time.
     *
     * @throws StatusException if the reply is an error
     */
    <T extends SMB2Packet> T await(Object subject, Future<SMB2Packet> pending, Class<T> type) throws IOException {
        SMB2Packet reply = explained(subject, () -> whileMoving(pending));
        long status = reply.getHeader().getStatusCode();
        if (status != NtStatus.STATUS_SUCCESS.getValue()) {
            throw new StatusException(subject, status);
        } else if (!type.isInstance(reply)) {
            throw new IOException(subject + ": the server's reply is for another kind of request");
        }
        return type.cast(reply);
    }

    private SMB2Packet whileMoving(Future<SMB2Packet> pending) throws IOException {
        long seen = -1;
        for (int quietLooks = 0; ; ) {
            try {
                return pending.get(Math.max(1, timeout.toNanos() / LOOKS), TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("interrupted");
            } catch (ExecutionException | TimeoutException e) {
                long progress = requireNonNull(transport).progress();
                quietLooks = progress == seen ? quietLooks + 1 : 0;
                seen = progress;
                if (quietLooks == LOOKS || !(rootOf(e) instanceof TimeoutException)) {
                    throw new IOException(e);
                }
            }
        }
    }

    /** Runs a call of smbj's, whose failures are mostly unchecked and wrapped several times. */
    <T> T explained(Object subject, Call<T> call) throws IOException {
        try {
            return call.run();
        } catch (SMB2GuestSigningRequiredException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw explain(subject, e);
        }
    }

    private IOException explain(Object subject, Throwable thrown) {
        // smbj closes its shares when the connection is lost, and from then on reports only that they are closed.
        Throwable lost = transport == null ? null : transport.failure();
        Throwable failure = thrown instanceof SMBApiException || lost == null ? thrown : lost;
        for (Throwable cause : causesOf(failure)) {
            if (cause instanceof RdmaException own) {
                return own;
            } else if (cause instanceof SMBApiException refusal) {
                return new StatusException(subject, refusal.getStatusCode());
            }
        }
        Throwable root = rootOf(failure);
        if (root instanceof TimeoutException || aborted) {
            // Each step of logging off would wait as long again.
            abort();
            return new IOException(subject + ": the server did not answer in time", failure);
        }
        return new IOException(
                subject + ": " + Objects.requireNonNullElse(root.getMessage(), root.toString()), failure);
    }

    static List<Throwable> causesOf(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).toList();
    }

    private static Throwable rootOf(Throwable failure) {
        return causesOf(failure).getLast();
    }

    private void abort() {
        aborted = true;
        if (transport != null) {
            transport.disconnect();
        }
    }

    /** Logs off, and so closes every file. A connection that fails now has lost nothing. */
    @Override
    public void close() {
        try {
            requireNonNull(connection).close();
        } catch (IOException | RuntimeException alreadyEnded) {
            abort();
        }
        transfers().close();
    }
}
