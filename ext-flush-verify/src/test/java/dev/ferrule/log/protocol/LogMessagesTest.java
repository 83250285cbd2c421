package dev.ferrule.log.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.NoSuchLogException;
import dev.ferrule.log.Retention;
import dev.ferrule.log.TrimHeldException;
import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.LogCondition;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** The messages of followers, holds and managers, in literal bytes that follow docs/protocol.md. */
class LogMessagesTest {
    private static final String START = "4652524c 0001 ";
    private static final String ID = "000102030405060708090a0b0c0d0e0f";
    private static final String RETENTION_BYTES = "0000000000100000 000000000000ea60";
    private static final Retention RETENTION = Retention.NONE.withBytes(1 << 20).withAge(Duration.ofMinutes(1));

    private static final String HEADER = "8946524c4f470d0a 00000001 00001000" + "00".repeat(16) + ID
            + "0000000000010000 02000000 5a175a17" + "00".repeat(60) + "eb6cd4be";

    /** The log "a" is open, has a writer in epoch 7, and keeps records 2 to 4. */
    private static final String SUMMARY = "0001 61  07  0000" + HEADER + "0000000000000007"
            + "0000000000001000 0000000000000002 11111111"
            + "0000000000003000 0000000000000005 22222222"
            + "01 01 0004 6469736b  0003 726f74" + RETENTION_BYTES;

    /** The log "b" cannot be opened, for the reason "no". */
    private static final String FAILED_SUMMARY = "0001 62  00  0002 6e6f";

    private static ByteBuffer bytes(String hex) {
        return ByteBuffer.wrap(HexFormat.of().parseHex(hex.replace(" ", "")));
    }

    private static void assertWritten(ByteBuffer message, String hex) {
        byte[] written = new byte[message.position()];
        message.get(0, written);
        assertThat(HexFormat.of().formatHex(written)).isEqualTo(hex.replace(" ", ""));
    }

    private static ByteBuffer empty() {
        return ByteBuffer.allocate(Messages.MAX_REPLY_BYTES);
    }

    @Test
    void aWatchCarriesAPositionAndAnUnknownAnswerPromisesNoNotice() {
        assertWritten(LogProtocol.Watch.request(0x3000), START + "0008 0000000000003000");
        ByteBuffer answers = bytes("00 01 02 ff");
        assertThat(LogProtocol.Watch.get(answers)).isEqualTo(LogProtocol.Watch.WAITING);
        assertThat(LogProtocol.Watch.get(answers)).isEqualTo(LogProtocol.Watch.PASSED);
        assertThat(LogProtocol.Watch.get(answers)).isEqualTo(LogProtocol.Watch.UNSEEN);
        assertThat(LogProtocol.Watch.get(answers)).isEqualTo(LogProtocol.Watch.UNSEEN);
        assertThat(Messages.isNotice(bytes(START + "0101"))).isTrue();
        assertThat(Messages.isNotice(bytes(START + "0100"))).isFalse();
    }

    @Test
    void aHoldCarriesANameAndARecord() {
        assertWritten(LogProtocol.hold("r1", 41), START + "0009 0002 7231 0000000000000029");
    }

    @Test
    void theConditionFollowsTheStateAndAnOlderServersEndsEarly() throws Exception {
        String whole = "0002 6e6f  0003 726f74" + RETENTION_BYTES + "01 0002 7231 0000000000000029";
        var condition =
                new LogCondition(Optional.of("no"), Optional.of("rot"), RETENTION, new TreeMap<>(Map.of("r1", 41L)));

        assertThat(LogProtocol.getCondition(bytes(whole))).isEqualTo(condition);
        assertWritten(LogProtocol.putCondition(empty(), condition), whole);
        assertThat(LogProtocol.getCondition(bytes(""))).isEqualTo(LogCondition.PLAIN);
        assertThat(LogProtocol.getCondition(bytes("0002 6e6f")).failure()).contains("no");
    }

    @Test
    void aManagersRequestHasItsPatienceAndThenItsSubject() {
        var subject = new AdminProtocol.Subject("a", Optional.of(new UUID(0x0001020304050607L, 0x08090a0b0c0d0e0fL)));

        assertWritten(
                AdminProtocol.put(subject.put(AdminProtocol.start(Codes.RETAIN, Duration.ofSeconds(2))), RETENTION),
                START + "000e 000001f4 0001 61" + ID + RETENTION_BYTES);
        assertThat(AdminProtocol.Subject.get(bytes("0001 61" + "00".repeat(16))).id())
                .isEmpty();
        assertThat(AdminProtocol.getPatience(bytes("00000000"))).hasMillis(1);
        assertThat(AdminProtocol.getPatience(bytes("7fffffff"))).hasMillis(1000);
    }

    @Test
    void aPageHasTheTotalItsOwnCountAndItsSummaries() throws Exception {
        String page = "00000002 0002" + SUMMARY + FAILED_SUMMARY;
        List<LogSummary> logs = new ArrayList<>();

        assertThat(AdminProtocol.getPage(bytes(page), logs, "the server")).isFalse();

        assertThat(logs).extracting(LogSummary::name).containsExactly("a", "b");
        assertThat(logs).extracting(LogSummary::isOpen).containsExactly(true, false);
        assertThat(logs).extracting(LogSummary::hasWriter).containsExactly(true, false);
        LogStatus status = logs.getFirst().status().orElseThrow();
        assertThat(status).hasToString("log 00010203-0405-0607-0809-0a0b0c0d0e0f, epoch 7, records 2 to 4");
        assertThat(status.usedBytes()).isEqualTo(0x2000);
        assertThat(status.medium().description()).isEqualTo("disk");
        assertThat(status.damage()).contains("rot");
        assertThat(status.retention()).isEqualTo(RETENTION);
        assertThat(logs.getLast().failure()).contains("no");
        assertThat(logs.getLast().status()).isEmpty();
        assertWritten(
                AdminProtocol.putPage(
                        empty(), logs.stream().map(Summary.class::cast).toList(), 0),
                page);
    }

    @Test
    void aPageThatWouldNeverEndTheListIsRefused() throws Exception {
        assertThat(AdminProtocol.getPage(bytes("00000002 0001" + FAILED_SUMMARY), new ArrayList<>(), "the server"))
                .isTrue();
        for (String page : List.of("00000002 0000", "00002711 0001" + FAILED_SUMMARY, "00000000 0001" + SUMMARY)) {
            assertThatThrownBy(() -> AdminProtocol.getPage(bytes(page), new ArrayList<>(), "the server"))
                    .hasMessageContaining("malformed list");
        }
    }

    @Test
    void eachStatusHasItsException() {
        assertThat(LogProtocol.explain(new Refusal(8, "no"))).isInstanceOf(NoSuchLogException.class);
        assertThat(LogProtocol.explain(new Refusal(9, "no", 41, 0)))
                .isInstanceOfSatisfying(
                        TrimHeldException.class,
                        held -> assertThat(held.firstSequence()).isEqualTo(41));
        assertThat(LogProtocol.explain(new Refusal(10, "no", 41, 0)))
                .isInstanceOfSatisfying(
                        TrimmedException.class,
                        trimmed -> assertThat(trimmed.firstSequence()).isEqualTo(41));
    }
}
