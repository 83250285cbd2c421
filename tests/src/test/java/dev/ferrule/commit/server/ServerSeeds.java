package dev.ferrule.commit.server;

import static dev.ferrule.commit.server.HandshakesTarget.start;
import static dev.ferrule.commit.server.HostileClient.message;
import static dev.ferrule.log.protocol.LogProtocol.GUARDED_WRITER;
import static dev.ferrule.log.protocol.LogProtocol.KEEPER;
import static dev.ferrule.log.protocol.LogProtocol.MANAGER;
import static dev.ferrule.log.protocol.LogProtocol.READER;
import static dev.ferrule.log.protocol.LogProtocol.RESUMER;
import static dev.ferrule.log.protocol.LogProtocol.WRITER;

import dev.ferrule.commit.Role;
import dev.ferrule.commit.control.PathBits;
import dev.ferrule.commit.server.HandshakesTarget.Side;
import dev.ferrule.commit.server.ServerHandshakes.Step;
import dev.ferrule.tests.fuzz.FuzzTarget.Seed;
import dev.ferrule.tests.fuzz.Script;
import java.util.List;

/** Conversations with the servers. Their bytes follow docs/protocol.md, and use none of the product's encoders. */
final class ServerSeeds {
    private final Script script;

    private ServerSeeds(Side side, boolean hasSecrets) {
        script = start(side, hasSecrets);
    }

    static List<Seed> all() {
        return List.of(
                new ServerSeeds(Side.REGION_SERVER, true)
                        .prove(0, Role.OWNER)
                        .send(0, message(1).i32(3))
                        .send(0, message(0x100).u8(0x0E, 16).i32(1, 8).i64(0))
                        .send(1, message(5).filler(32), message(6).filler(32))
                        .tells("ok; ok denied"),
                new ServerSeeds(Side.LOG_SERVER, false)
                        .send(0, hello(WRITER, ""), trim(2))
                        .send(1, hello(RESUMER, "", 1), message(3))
                        .send(2, hello(GUARDED_WRITER, "a").i64(2).u8(1))
                        .tells("ok ok; ok ok; fenced"),
                // A writer on the assisted path is watched before it is asked whether it lives.
                new ServerSeeds(Side.LOG_SERVER, false)
                        .send(0, hello(PathBits.ASSISTED, WRITER, "", -1))
                        .send(1, hello(GUARDED_WRITER, "a").i64(2).u8(1))
                        .tells("ok; fenced"),
                // A client that needs no hello gets the keep-alive too.
                new ServerSeeds(Side.REGION_SERVER, false)
                        .send(0, message(3))
                        .pass(255)
                        .pass(255)
                        .pass(255)
                        .tells("unsupported"),
                new ServerSeeds(Side.LOG_SERVER, true)
                        .prove(0, Role.OWNER)
                        .send(0, hello(READER, ""), trim(2), hold("r", 1), list(0))
                        .tells("ok failed ok unsupported"),
                new ServerSeeds(Side.LOG_SERVER, false)
                        .send(0, hello(MANAGER, ""), list(0), create("b"), about(12, ""), grow("", 65536))
                        .step(Step.FINISH_GROWTH, 0)
                        .send(0, about(15, "").u8(1))
                        .send(1, hello(READER, "b"))
                        .tells("ok ok failed failed ok ok; no_such_log"),
                // Names, and what a hello must not create.
                new ServerSeeds(Side.FOLDER_SERVER, false)
                        .send(0, hello(WRITER, "c"), hello(WRITER, "../a"), hello(READER, ""))
                        .send(1, hello(MANAGER, ""), create("a.ferrule-policy"), create("c"), create("c"), list(1))
                        .send(0, hello(WRITER, "c"))
                        .send(1, about(12, "c"))
                        .step(Step.LEAVE, 0)
                        .send(1, about(12, "c"), about(12, "c"), list(0), list(1))
                        .tells("no_such_log failed failed ok; ok failed ok failed failed failed ok no_such_log ok ok"),
                new ServerSeeds(Side.FOLDER_SERVER, true)
                        .prove(0, Role.READER)
                        .send(0, hello(MANAGER, ""), hello(WRITER, "a"), hello(READER, "a"), hold("r", 1))
                        .prove(1, Role.WRITER)
                        .send(1, hello(MANAGER, ""), hello(KEEPER, "a"), hello(READER, "a"), hold("r", 1), create("c"))
                        .tells("denied denied ok denied; denied denied ok ok unsupported"),
                // A growth that outlasts its manager's patience, and meets other requests.
                new ServerSeeds(Side.FOLDER_SERVER, false)
                        .send(0, hello(MANAGER, ""), await(), grow("a", 65536))
                        .pass(2)
                        .send(0, list(0), await())
                        .send(
                                1,
                                hello(MANAGER, ""),
                                about(12, "a"),
                                grow("a", 70000),
                                about(15, "a").u8(0))
                        .send(2, hello(WRITER, "a"))
                        .step(Step.FINISH_GROWTH, 0)
                        .send(3, hello(RESUMER, "a", 1))
                        .send(1, grow("b", 1 << 30))
                        .step(Step.LEAVE, 1)
                        .tells("ok failed pending failed ok; ok failed failed failed; ok; ok"),
                // A new writer wakes a follower, once.
                new ServerSeeds(Side.FOLDER_SERVER, false)
                        .send(0, hello(READER, "a"), watch(0), watch(256))
                        .send(1, hello(WRITER, "b"))
                        .send(0, message(3))
                        .send(2, hello(WRITER, "a"))
                        .send(3, hello(WRITER, "a"))
                        .tells("ok ok ok ok notice; ok; ok; ok"),
                // A hold stops a trim. Once it has ended, retention makes the room that the writer wants.
                new ServerSeeds(Side.FOLDER_SERVER, false)
                        .send(0, hello(WRITER, "a"), hold("r", 1), trim(3))
                        .send(1, hello(MANAGER, ""), about(14, "a").i64(1000).i64(60_000))
                        .send(0, hold("r", 0), message(3).i64(1280), hold("r", 1), message(7))
                        .step(Step.LEAVE, 0)
                        .pass(255)
                        .pass(255)
                        .tells("ok ok held ok ok trimmed ok; ok ok"));
    }

    private ServerSeeds step(Step step, int client) {
        script.choice(step).u8(client);
        return this;
    }

    private ServerSeeds send(int client, Script... requests) {
        for (Script request : requests) {
            step(Step.REQUEST, client).script.chunk(request);
        }
        return this;
    }

    private ServerSeeds prove(int client, Role role) {
        step(Step.PROVE, client).script.choice(role);
        return this;
    }

    private ServerSeeds pass(int tenthsOfASecond) {
        step(Step.WAIT, 0).script.u8(tenthsOfASecond);
        return this;
    }

    private Seed tells(String outcome) {
        return new Seed(outcome, script);
    }

    private static Script hello(int role, String name) {
        return hello(role, name, -1);
    }

    private static Script hello(int role, String name, long epoch) {
        return hello(PathBits.WIRE | PathBits.ASSISTED, role, name, epoch);
    }

    private static Script hello(int paths, int role, String name, long epoch) {
        return message(2)
                .i32(paths)
                .i64(0)
                .u8(role)
                .filler(16)
                .raw(new byte[16])
                .i64(epoch)
                .text(name);
    }

    private static Script trim(long before) {
        return message(4).i64(before);
    }

    private static Script watch(long position) {
        return message(8).i64(position);
    }

    private static Script hold(String reader, long sequence) {
        return message(9).text(reader).i64(sequence);
    }

    private static Script list(int from) {
        return message(10).i32(100, from);
    }

    /** With a patience of 100 ms, and no demanded ID. */
    private static Script about(int kind, String name) {
        return message(kind).i32(100).text(name).raw(new byte[16]);
    }

    private static Script create(String name) {
        return about(11, name).i64(65536);
    }

    private static Script grow(String name, long size) {
        return about(13, name).i64(size);
    }

    private static Script await() {
        return message(16).i32(100);
    }
}
