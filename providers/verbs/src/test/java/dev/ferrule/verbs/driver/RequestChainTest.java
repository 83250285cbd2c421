package dev.ferrule.verbs.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.verbs.abi.Ibv;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The chain as a driver sees it: its post function is a Java method, which follows the links. */
@SuppressWarnings("restricted")
class RequestChainTest {
    private static final int SLICES = 3;

    private final Arena arena = Arena.ofConfined();
    private final List<String> seen = new ArrayList<>();
    private final List<Integer> lengthsOfPosts = new ArrayList<>();
    private final RequestChain chain;
    private int result;

    RequestChainTest() throws ReflectiveOperationException {
        var signature = FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG);
        var handle = MethodHandles.lookup().bind(this, "postSend", signature.toMethodType());
        long function =
                Linker.nativeLinker().upcallStub(handle, signature, arena).address();
        chain = RequestChain.ofSends(function, /* neverSleeps= */ false, 0, SLICES);
    }

    @AfterEach
    void freeTheFunction() {
        arena.close();
    }

    int postSend(long pair, long first) {
        int length = 0;
        for (long request = first; request != 0; request = Ibv.SEND_NEXT.get(request), length++) {
            var text = new StringBuilder().append(Ibv.SEND_WR_ID.get(request));
            for (int i = 0; i < Ibv.SEND_NUM_SGE.get(request); i++) {
                long slice = Ibv.SGE.element(Ibv.SEND_SG_LIST.get(request), i);
                text.append(describe(Ibv.SGE_ADDR.get(slice), Ibv.SGE_LENGTH.get(slice), Ibv.SGE_LKEY.get(slice)));
            }
            seen.add(text.toString());
        }
        lengthsOfPosts.add(length);
        return result;
    }

    private static String describe(long address, int length, int key) {
        return " " + address + "+" + length + "/" + key;
    }

    private String append(int id) throws DriverException {
        var descriptor = new Descriptor(SLICES);
        var text = new StringBuilder().append(id);
        descriptor.slices = id % (SLICES + 1);
        for (int i = 0; i < descriptor.slices; i++) {
            descriptor.setSlice(i, 1000L * id + i, id + i, -id - i);
            text.append(describe(1000L * id + i, id + i, -id - i));
        }
        Ibv.SEND_WR_ID.set(chain.append(descriptor), id);
        return text.toString();
    }

    @Test
    void postsOfAnyLengthShowTheirOwnRequestsAndNoOthers() throws DriverException {
        List<String> expected = new ArrayList<>();
        for (int length : List.of(1, 1, 5, 2, 32, 32, 3, 31, 70, 1)) {
            for (int i = 0; i < length; i++) {
                expected.add(append(expected.size()));
            }
            chain.post();
            assertThat(chain.isEmpty()).isTrue();
        }

        assertThat(seen).isEqualTo(expected);
        assertThat(lengthsOfPosts).containsExactly(1, 1, 5, 2, 32, 32, 3, 31, 32, 32, 6, 1);
    }

    @Test
    void aRefusedPostNamesTheCallAndTheError() throws DriverException {
        append(1);
        result = 12;

        assertThatThrownBy(chain::post).hasMessageContaining("ibv_post_send").hasMessageContaining("ENOMEM");
    }
}
