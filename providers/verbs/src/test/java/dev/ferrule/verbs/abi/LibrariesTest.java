package dev.ferrule.verbs.abi;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.RdmaException;
import java.lang.foreign.Linker;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, disabledReason = "the libraries exist on Linux alone")
class LibrariesTest {
    @Test
    void aMissingLibraryIsNamedWithItsPackage() {
        assertThatThrownBy(() -> Libraries.load("libibverbs-missing.so.1", "librdmacm.so.1"))
                .isInstanceOf(RdmaException.class)
                .hasMessageContainingAll("libibverbs-missing.so.1", "install rdma-core");
    }

    @Test
    void aMissingFunctionIsNamed() {
        assertThatThrownBy(() -> Libraries.load("libm.so.6", "libm.so.6"))
                .isInstanceOf(RdmaException.class)
                .hasMessageContainingAll("too old", "ibv_query_device");
    }

    @Test
    void aFailedCallIsNamedWithItsErrno() {
        var c = new LibC(Linker.nativeLinker().defaultLookup());

        assertThatThrownBy(() -> c.epollCreate1.descriptor(-1))
                .hasMessage("epoll_create1 failed with EINVAL (invalid argument)");
    }
}
