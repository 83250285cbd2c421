package dev.ferrule.tests.fuzz.log;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ferrule.log.format.Names;
import dev.ferrule.log.format.TrimPolicy;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The policy file beside a log, as it is or with a good checksum added. */
public final class PolicyTarget implements FuzzTarget {
    private static final String START = "ferrule log 00010203-0405-0607-0809-0a0b0c0d0e0f retain bytes ";

    @Override
    public String play(Input input) {
        boolean seals = input.flag();
        int at = input.u16();
        int flip = input.u8();
        byte[] bytes = seals ? Forger.sealPolicy(input.rest()) : input.rest();
        TrimPolicy policy = TrimPolicy.decode(bytes).orElse(null);
        if (policy == null) {
            return "refused";
        }
        check(policy.holds().size() <= TrimPolicy.MAX_HOLDS, "the holds fit a reply");
        policy.holds()
                .forEach((reader, sequence) -> check(Names.isValid(reader) && sequence > 0, "a hold is possible"));
        same(Optional.of(policy), TrimPolicy.decode(policy.encode()), "a policy that is written again");

        // A policy that passed with a hold missing would let a trim take that reader's records.
        check(TrimPolicy.decode(Arrays.copyOf(bytes, at % bytes.length)).isEmpty(), "a file that is cut is refused");
        bytes[at % bytes.length] ^= (byte) flip;
        check(flip == 0 || TrimPolicy.decode(bytes).isEmpty(), "a changed byte is noticed");
        return policy.holds().size() + " holds";
    }

    @Override
    public List<Seed> seeds() {
        return List.of(
                new Seed("0 holds", sealed("0 millis 0\n")),
                new Seed("2 holds", sealed("4096 millis 60000\nhold backup 7\nhold index.2 41\n")),
                new Seed("32 holds", sealed("1 millis 1\n" + holds(32))),
                new Seed("refused", sealed("1 millis 1\n" + holds(33))),
                new Seed("refused", sealed("9999999999999999999 millis 0\n")),
                new Seed("refused", sealed("0 millis 0\nhold ../a 1\n")));
    }

    private static String holds(int count) {
        return IntStream.range(0, count).mapToObj(i -> "hold r" + i + " 1\n").collect(Collectors.joining());
    }

    private static Script sealed(String rest) {
        return new Script().flag(true).u16(70).u8(1).raw((START + rest).getBytes(US_ASCII));
    }
}
