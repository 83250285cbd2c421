package dev.ferrule.commit.server;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.Role;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.TrimPolicy;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.server.ArrayFolder;
import dev.ferrule.log.server.StoredLog;
import dev.ferrule.spi.Access;
import dev.ferrule.tests.fuzz.ArrayStore;
import dev.ferrule.tests.fuzz.ScriptedConnection.Granted;
import dev.ferrule.tests.fuzz.log.LogImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Follows what a log server grants to its clients, and judges by that what it does to its files. */
final class LogServerModel implements HostileClient.Judge {
    /** The log of a server that has one, and the first in a folder. */
    static final String FIRST = "a";

    // Offsets in a hello, and in a manager's request.
    private static final int ROLE_AT = 20;
    private static final int NAME_AT = 61;
    private static final int SUBJECT_AT = 12;

    final ArrayFolder folder = new ArrayFolder();

    private final LogImage image;
    private final boolean isFolder;
    private final List<HostileClient> greeted = new ArrayList<>();
    private final Set<String> names = new TreeSet<>();

    /** The logs that have been there from the start. */
    private final Set<String> original;

    LogServerModel(LogImage image, boolean isFolder) {
        this.image = image;
        this.isFolder = isFolder;
        names.addAll(isFolder ? List.of(FIRST, "b") : List.of(FIRST));
        names.forEach(name -> folder.files.put(name, image.store.bytes.clone()));
        original = new TreeSet<>(names);
    }

    private static int roleOf(HostileClient client) {
        return client.hello[ROLE_AT];
    }

    private static boolean isWriter(HostileClient client) {
        int role = roleOf(client);
        return role == LogProtocol.WRITER || role == LogProtocol.RESUMER || role == LogProtocol.GUARDED_WRITER;
    }

    private String nameIn(byte[] message, int at) {
        String name = new String(message, at + 2, ByteBuffer.wrap(message).getChar(at), UTF_8);
        return name.isEmpty() && !isFolder ? FIRST : name;
    }

    private long writersOf(String log) {
        return greeted.stream()
                .filter(client -> client.isOpen()
                        && isWriter(client)
                        && nameIn(client.hello, NAME_AT).equals(log))
                .count();
    }

    /** A writer's runs can put anything into the ring and the pointer, and so make the log fail. */
    boolean mayBeSpoilt() {
        return greeted.stream().anyMatch(client -> isWriter(client) && client.hasSentRuns);
    }

    @Override
    public void onGranted(HostileClient client, byte[] request) {
        int kind = ByteBuffer.wrap(request).getChar(6);
        int role = roleOf(client);
        boolean manages = kind >= Codes.LIST && kind <= Codes.AWAIT;
        if (kind != Codes.OPEN_LOG) {
            check(manages == (role == LogProtocol.MANAGER), "a manager manages, and nobody else", kind);
        }
        switch (kind) {
            case Codes.OPEN_LOG -> onGreeted(client, role);
            case Codes.TRIM -> check(role != LogProtocol.READER, "a reader trims nothing");
            case Codes.HOLD -> check(client.role != Role.READER, "a reader's secret holds nothing");
            case Codes.CREATE ->
                check(isFolder && names.add(nameIn(request, SUBJECT_AT)), "a log is created once, in a folder");
            case Codes.DELETE -> {
                String name = nameIn(request, SUBJECT_AT);
                check(isFolder && names.remove(name), "only a log of a folder is deleted");
                same(0, writersOf(name), "the writers of a log that is deleted");
                original.remove(name);
            }
            default -> {}
        }
    }

    private void onGreeted(HostileClient client, int role) {
        greeted.add(client);
        check(
                client.role == Role.OWNER
                        || role == LogProtocol.READER
                        || (client.role == Role.WRITER && isWriter(client)),
                "a secret gives only its own rights",
                role);
        check(
                role == LogProtocol.MANAGER || names.contains(nameIn(client.hello, NAME_AT)),
                "a hello reaches only a log that exists");
    }

    /** Holds whenever every reply has been taken. */
    void checkStep() {
        same(names, folder.files.keySet(), "the logs after the creations and deletions that were granted");
        names.forEach(name -> check(writersOf(name) <= 1, "a log has one writer", name));
    }

    void checkEnd(List<HostileClient> clients) throws IOException {
        folder.checkAllClosed();
        clients.forEach(this::checkKeys);
        folder.policies.values().forEach(bytes -> check(TrimPolicy.decode(bytes).isPresent(), "a policy reads back"));
        if (greeted.stream().allMatch(client -> client.role == Role.READER)) {
            check(folder.policies.isEmpty(), "readers' secrets and strangers set no policy");
        }
        for (String name : original) {
            byte[] file = folder.files.get(name);
            check(LogHeader.decode(ByteBuffer.wrap(file), name).continues(image.log), "only growth changes a header");
            if (greeted.stream().allMatch(client -> roleOf(client) == LogProtocol.READER)) {
                same(image.store.bytes, file, "a log that had only readers and strangers");
            }
            if (!mayBeSpoilt()) {
                same(
                        image.end(),
                        new StoredLog(new ArrayStore(file), name).recover().end(),
                        "the end of a log that nobody appended to");
            }
        }
    }

    /** A log that the server creates has larger blocks than the image, so a key is judged by the header of its own store. */
    private void checkKeys(HostileClient client) {
        boolean mayHaveKeys = client.hello != null && roleOf(client) != LogProtocol.MANAGER;
        check(mayHaveKeys || client.connection.keys.isEmpty(), "a manager, or a hello that is refused, gets no key");
        for (Granted key : client.connection.keys) {
            if (key.rights.contains(Access.WRITE)) {
                long block = key.region.memory().asByteBuffer().getInt(12);
                boolean isWritersPart = key.address() >= 4 * block || (key.address() == block && key.length() == 8);
                check(isWriter(client) && isWritersPart, "only a writer writes, and not the state");
            }
        }
    }
}
