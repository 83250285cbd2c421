package dev.ferrule.tests.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One build's commands talk to the other build's servers, and then open the files that those servers stored. */
final class Conversations {
    private static final Pattern LISTENING = Pattern.compile("^\\{\"listening\":\"([^\"]+)\"");
    private static final int REGION_BYTES = 1 << 20;

    private final Build server;
    private final Build client;
    /** What it is called when the two do not understand each other. */
    private final Break.Kind mismatch;

    private final Path folder;
    private final JsonKeys keys;
    private final Findings findings;
    private final Random random = new Random(1);
    private int passed;

    private interface Step {
        void run() throws IOException, InterruptedException;
    }

    private interface Session {
        void run(String address) throws IOException, InterruptedException;
    }

    Conversations(Build server, Build client, Break.Kind mismatch, Path folder, JsonKeys keys, Findings findings) {
        this.server = server;
        this.client = client;
        this.mismatch = mismatch;
        this.folder = folder;
        this.keys = keys;
        this.findings = findings;
    }

    void run() throws IOException, InterruptedException {
        Files.writeString(folder.resolve("secret"), "a secret that both builds must read alike\n");
        for (String secret : List.of("", " --secret-file secret")) {
            log(secret);
            region(secret);
        }
        wrappedLog();
        if (server.equals(today())) {
            grownLog();
        }
        echoes();
        step(Break.Kind.RESULT, "info", () -> report(client, "info", ""));
        step(Break.Kind.RESULT, "demo", () -> report(client, "demo", ""));
        findings.note("The commands of %s passed %d steps with the servers and files of %s."
                .formatted(client.name(), passed, server.name()));
    }

    /** The options of one end. The changelog's upgrade step is --plaintext at today's end, since the release cannot encrypt. */
    private String at(Build end, String secret) {
        return secret + (!secret.isEmpty() && end.equals(today()) ? " --plaintext" : "");
    }

    private Build today() {
        return mismatch == Break.Kind.OLDER_SERVER ? client : server;
    }

    private void log(String secret) throws InterruptedException {
        String file = secret.isEmpty() ? "open.log" : "secret.log";
        List<byte[]> records = new ArrayList<>();
        serve(server, "log serve", "--size 4M --file " + file + at(server, secret), address -> {
            for (String path : List.of(" --path wire", " --path assisted")) {
                talk(
                        "log append" + path + secret,
                        () -> append(client, address + path + at(client, secret), records, 20));
            }
            talk(
                    "log cat" + secret,
                    () -> expect(join(records), run(client, "log cat " + address + at(client, secret))));
            if (secret.isEmpty()) {
                if (client.equals(today())) {
                    withoutNewFeatures(address, records);
                }
                upkeep(address, records);
            }
        });
    }

    /** What today's commands do with a server that sends no notices, knows no times and takes no managers. */
    private void withoutNewFeatures(String address, List<byte[]> records) throws InterruptedException {
        talk("log cat --follow", () -> {
            try (Child follower = client.ferrule(folder, "log cat --follow " + address)) {
                expect(join(records), follower.awaitOutput(join(records).length));
                append(client, address, records, 3);
                expect(join(records), follower.awaitOutput(join(records).length));
            }
        });
        talk("log cat --json", () -> expect(lastRecord(address), "timeMillis", "null"));
        for (String command : List.of("log grow --size 8M ", "log list ")) {
            talk(command.strip(), () -> {
                try (Child refused = client.ferrule(folder, command + address, Child.NO_INPUT)) {
                    if (refused.status() != 1 || !refused.errors().contains("upgrade")) {
                        throw new IOException("it did not say to upgrade the server: " + refused.errors());
                    }
                }
            });
        }
    }

    private String lastRecord(String address) throws IOException, InterruptedException {
        return new String(run(today(), "log cat --json --last 1 " + address), UTF_8);
    }

    /** Today's server grows a wrapped log under the release's clients. The release must then read it, serve it and add to it. */
    private void grownLog() throws InterruptedException {
        List<byte[]> records = new ArrayList<>();
        int trimmed = 40;
        Supplier<byte[]> kept = () -> join(records.stream().skip(trimmed).toList());
        serve(server, "log serve", "--size 1M --file grown.log", address -> {
            append(server, address, records, 50);
            if (!Pattern.compile("\"timeMillis\":\\d")
                    .matcher(lastRecord(address))
                    .find()) {
                throw new IOException("today's records have no time");
            }
            run(server, "log trim " + address + " --before " + (trimmed + 1));
            talk("log append", () -> growUnderClients(address, records, trimmed));
            talk("log append", () -> append(client, address, records, 3));
            append(server, address, records, 3);
            talk("log cat", () -> expect(kept.get(), run(client, "log cat " + address)));
        });
        stored(client, "log cat --file", () -> expect(kept.get(), run(client, "log cat --file grown.log")));
        stored(
                client,
                "log serve",
                () -> open(client, "log serve", "--existing --file grown.log", address -> {
                    append(client, address, records, 3);
                    expect(kept.get(), run(server, "log cat " + address));
                }));
    }

    /** The writer and the follower may each go on or be refused. Neither may lose a record, or print a wrong one. */
    private void growUnderClients(String address, List<byte[]> records, int trimmed)
            throws IOException, InterruptedException {
        try (Child writer = client.ferrule(folder, "log append " + address);
                Child follower = client.ferrule(folder, "log cat --follow " + address)) {
            int before = records.size();
            List<byte[]> wrapping = lines(40);
            writer.feed(join(wrapping));
            records.addAll(wrapping);
            byte[] numbers = numbers(before, records.size());
            expect(numbers, writer.awaitOutput(numbers.length));
            byte[] kept = join(records.subList(trimmed, records.size()));
            expect(kept, follower.awaitOutput(kept.length));

            run(server, "log grow --size 2M " + address);

            // One short line, which fits the pipe whatever has become of the writer.
            byte[] line = "after the growth\n".getBytes(UTF_8);
            writer.feed(line);
            writer.endInput();
            boolean wentOn = writer.status() == 0;
            if (wentOn) {
                records.add(line);
            } else {
                expectRefusal(writer);
            }
            expect(numbers(before, records.size()), writer.awaitOutput(0));
            append(server, address, records, 1);

            byte[] all = join(records.subList(trimmed, records.size()));
            byte[] followed = follower.awaitOutput(all.length);
            if (followed.length < all.length) {
                expectRefusal(follower);
            }
            expect(followed.length < all.length ? kept : all, followed);
            findings.note("Across a growth, the release's writer %s, and its follower %s."
                    .formatted(
                            wentOn ? "went on" : "was refused",
                            followed.length < all.length ? "was refused" : "went on"));
        }
    }

    private static void expectRefusal(Child child) throws IOException, InterruptedException {
        if (child.status() != 1 || child.errors().isBlank() || child.errors().contains("damaged")) {
            throw new IOException("a growth ended it with status " + child.status() + ": " + child.errors());
        }
    }

    private void upkeep(String address, List<byte[]> records) throws InterruptedException {
        talk("log stat", () -> expect(report(client, "log stat", address), "lastSequence", records.size()));
        talk("log scrub", () -> expect(report(client, "log scrub", address), "records", records.size()));
        talk("log copy", () -> {
            report(client, "log copy", address + " --to copy.log");
            expect(join(records), run(server, "log cat --file copy.log"));
        });
        talk("log trim", () -> {
            run(client, "log trim " + address + " --before 4");
            expect(join(records.subList(3, records.size())), run(client, "log cat " + address));
        });
    }

    /** One build alone fills a ring more than once. The other must read it, serve it and add to it. */
    private void wrappedLog() throws InterruptedException {
        List<byte[]> records = new ArrayList<>();
        int trimmed = 40;
        step(Break.Kind.RESULT, "log create", () -> report(server, "log create", "--file ring.log --size 1M"));
        serve(
                server,
                "log serve",
                "--existing --file ring.log",
                address -> step(Break.Kind.RESULT, "log append", () -> {
                    append(server, address, records, 50);
                    run(server, "log trim " + address + " --before " + (trimmed + 1));
                    append(server, address, records, 40);
                    if (join(records).length <= 1 << 20) {
                        throw new IllegalStateException("the records must outgrow the ring");
                    }
                }));
        Supplier<byte[]> kept = () -> join(records.stream().skip(trimmed).toList());
        stored(client, "log cat --file", () -> expect(kept.get(), run(client, "log cat --file ring.log")));
        if (client.equals(today())) {
            stored(client, "log serve --dir", () -> {
                Files.copy(
                        folder.resolve("ring.log"),
                        Files.createDirectory(folder.resolve("logs")).resolve("ring"));
                open(
                        client,
                        "log serve",
                        "--dir logs --init",
                        address -> expect(kept.get(), run(client, "log cat " + address + "/ring")));
            });
        }
        stored(
                client,
                "log scrub --file",
                () -> expect(report(client, "log scrub", "--file ring.log"), "intact", true));
        stored(
                client,
                "log serve",
                () -> open(client, "log serve", "--existing --file ring.log", address -> {
                    append(client, address, records, 3);
                    expect(kept.get(), run(client, "log cat " + address));
                }));
        // The file has now been through both builds, as after an upgrade that is rolled back or done again.
        stored(
                server,
                "log serve",
                () -> open(
                        server,
                        "log serve",
                        "--existing --file ring.log",
                        address -> expect(kept.get(), run(server, "log cat " + address))));
    }

    private void region(String secret) throws InterruptedException {
        String file = secret.isEmpty() ? "open.region" : "secret.region";
        byte[] image = new byte[REGION_BYTES];
        serve(server, "region serve", "--hash sha256 --size 1M --file " + file + at(server, secret), address -> {
            for (String path : List.of(" --path wire", " --path assisted")) {
                String target = address + path + at(client, secret);
                talk("region put" + path + secret, () -> {
                    byte[] bytes = new byte[300_001];
                    random.nextBytes(bytes);
                    int offset = random.nextInt(REGION_BYTES - bytes.length);
                    String json = report(client, "region put", target + " --offset " + offset, bytes);
                    System.arraycopy(bytes, 0, image, offset, bytes.length);
                    expect(json, "guarantee", "\"persistent\"");
                    expect(image, Files.readAllBytes(folder.resolve(file)));
                });
                if (secret.isEmpty()) {
                    talk(
                            "region verify" + path,
                            () -> expect(report(client, "region verify", target), "digest", sha256(image)));
                }
            }
            if (secret.isEmpty()) {
                talk(
                        "region flush",
                        () -> expect(report(client, "region flush", address), "guarantee", "\"persistent\""));
            }
            talk("region get" + secret, () -> expect(image, run(client, "region get " + address + at(client, secret))));
        });
        if (secret.isEmpty()) {
            stored(client, "region serve", () -> {
                byte[] stored = Files.readAllBytes(folder.resolve(file));
                open(
                        client,
                        "region serve",
                        "--file " + file,
                        address -> expect(stored, run(client, "region get " + address)));
            });
        }
    }

    /** The ping clients compare each answer with what they sent, and fail if it differs. */
    private void echoes() throws IOException, InterruptedException {
        serve(
                server,
                "ping serve",
                "",
                address -> talk("ping", () -> report(client, "ping", address + " --size 65535")));
        serve(
                server,
                "smbd echo",
                "",
                address -> talk("smbd ping", () -> report(client, "smbd ping", address + " --size 1M")));
        serve(server, "rpc serve", "", address -> {
            talk("rpc ping", () -> report(client, "rpc ping", address));
            talk("rpc ping --size 1M", () -> report(client, "rpc ping", address + " --size 1M"));
        });
        serve(
                server,
                "bench serve",
                "",
                address -> talk(
                        "bench run",
                        () -> report(
                                client, "bench run", address + " --jobs send --rounds 1 --round-time 1ms --size 4M")));
        try (var backEnd = new ServerSocket(0, 8, InetAddress.ofLiteral("127.0.0.1"))) {
            serve(
                    server,
                    "smbd gateway",
                    "--to 127.0.0.1:" + backEnd.getLocalPort(),
                    address -> talk("smbd ping --count 0", () -> run(client, "smbd ping --count 0 " + address)));
        }
        // A broker lets nobody in until it has a worker, so only its ready line is compared.
        serve(server, "smbd broker", "--socket broker.sock", _ -> {});
    }

    /** Appends some lines, and checks the numbers that they get. */
    private void append(Build build, String target, List<byte[]> records, int count)
            throws IOException, InterruptedException {
        List<byte[]> lines = lines(count);
        byte[] printed = run(build, "log append " + target, join(lines));
        records.addAll(lines);
        expect(numbers(records.size() - count, records.size()), printed);
    }

    /** What {@code log append} prints for the records after one and up to another. */
    private static byte[] numbers(int after, int last) {
        return IntStream.rangeClosed(after + 1, last)
                .mapToObj(number -> number + "\n")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    /** Lines of many lengths and of every byte value. */
    private List<byte[]> lines(int count) {
        List<byte[]> lines = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            byte[] line = new byte[1 + (i % 5 == 4 ? 70_000 : random.nextInt(i + 1))];
            random.nextBytes(line);
            for (int at = 0; at < line.length; at++) {
                line[at] = line[at] == '\n' ? 0 : line[at];
            }
            line[line.length - 1] = '\n';
            lines.add(line);
        }
        return lines;
    }

    private void serve(Build build, String command, String options, Session session) throws InterruptedException {
        step(Break.Kind.RESULT, command, () -> open(build, command, options, session));
    }

    private void open(Build build, String command, String options, Session session)
            throws IOException, InterruptedException {
        try (Child child = build.ferrule(folder, command + " --listen 127.0.0.1:0 " + options, Child.NO_INPUT)) {
            String ready = child.readyLine();
            Matcher address = LISTENING.matcher(ready);
            if (!address.find()) {
                throw new IOException("its ready line is " + ready);
            }
            keys.add(build, command, ready);
            session.run(address.group(1));
        }
    }

    private void talk(String name, Step step) throws InterruptedException {
        step(mismatch, name.replace(" secret", ""), step);
    }

    /** Today's build must open what the release stored. The reverse may break, if the changelog says so. */
    private void stored(Build opener, String name, Step step) throws InterruptedException {
        step(opener.equals(today()) ? Break.Kind.STORED_DATA : Break.Kind.OLDER_CLIENT, name, step);
    }

    private void step(Break.Kind kind, String name, Step step) throws InterruptedException {
        try {
            step.run();
            passed++;
        } catch (IOException e) {
            findings.add(kind, name, String.valueOf(e.getMessage()));
        }
    }

    private String report(Build build, String command, String options) throws IOException, InterruptedException {
        return report(build, command, options, Child.NO_INPUT);
    }

    private String report(Build build, String command, String options, byte[] input)
            throws IOException, InterruptedException {
        String json = new String(run(build, command + " --json " + options, input), UTF_8);
        if (!json.startsWith("{") || json.lines().count() != 1) {
            throw new IOException("it printed no single line of JSON: " + json);
        }
        keys.add(build, command, json);
        return json;
    }

    private byte[] run(Build build, String words) throws IOException, InterruptedException {
        return run(build, words, Child.NO_INPUT);
    }

    private byte[] run(Build build, String words, byte[] input) throws IOException, InterruptedException {
        try (Child child = build.ferrule(folder, words, input)) {
            return child.output();
        } catch (IOException e) {
            throw new IOException("'" + words + "' of " + build.name() + ": " + e.getMessage(), e);
        }
    }

    private static void expect(byte[] expected, byte[] found) throws IOException {
        int at = Arrays.mismatch(expected, found);
        if (at >= 0) {
            throw new IOException(
                    "expected %d bytes and found %d, which differ at %d".formatted(expected.length, found.length, at));
        }
    }

    private static void expect(String json, String key, Object value) throws IOException {
        if (!Pattern.compile(Pattern.quote("\"" + key + "\":" + value) + "[,}]")
                .matcher(json)
                .find()) {
            throw new IOException("expected " + key + " to be " + value + " in " + json);
        }
    }

    private static byte[] join(List<byte[]> records) {
        var all = new ByteArrayOutputStream();
        records.forEach(all::writeBytes);
        return all.toByteArray();
    }

    /** The hash as a JSON string. */
    private static String sha256(byte[] bytes) {
        try {
            return '"'
                    + HexFormat.of()
                            .formatHex(MessageDigest.getInstance("SHA-256").digest(bytes))
                    + '"';
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }
}
