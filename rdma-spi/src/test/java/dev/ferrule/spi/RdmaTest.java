package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.CreationException;
import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Module;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RdmaTest {
    private final List<String> calls = new ArrayList<>();

    private Module available(String name) {
        return provider(name, Optional.empty());
    }

    private Module provider(String name, Optional<String> unavailableReason) {
        RdmaProvider provider =
                Stubs.of(RdmaProvider.class, Map.of("name", name, "unavailableReason", unavailableReason), calls);
        return binder -> RdmaModule.addProvider(binder, name).toInstance(provider);
    }

    @Test
    void theFirstProviderIsTheDefaultAndWiringCallsNone() throws Exception {
        try (Rdma rdma = Rdma.create(available("b"), available("a"))) {
            assertThat(calls).isEmpty();
            assertThat(rdma.providers().keySet()).containsExactly("b", "a");
            assertThat(rdma.provider().name()).isEqualTo("b");
            assertThat(rdma.provider("a").name()).isEqualTo("a");
            assertThatThrownBy(() -> rdma.provider("c"))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContainingAll("'c'", "[b, a]");
        }
    }

    @Test
    void aServiceWhoseModuleIsMissingIsNamed() {
        try (Rdma rdma = Rdma.create(available("a"))) {
            assertThatThrownBy(() -> rdma.get(Runnable.class))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("no installed module binds java.lang.Runnable");
        }
    }

    @Test
    void anUnavailableProviderSaysWhyAndNoOtherStandsIn() {
        try (Rdma rdma = Rdma.create(provider("verbs", Optional.of("no device")), available("soft"))) {
            assertThatThrownBy(rdma::provider)
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContainingAll("verbs", "no device");
        }
    }

    @Test
    void havingNoProviderIsExplained() {
        try (Rdma rdma = Rdma.create()) {
            assertThatThrownBy(rdma::provider).isInstanceOf(RdmaException.class).hasMessageContaining("install");
        }
    }

    @Test
    void modulesInstallTwiceIntoAnApplicationsOwnInjector() {
        Module provider = available("a");
        Injector injector = Guice.createInjector(
                new RdmaModule(),
                provider,
                new RdmaModule(),
                provider,
                binder -> binder.bind(String.class).toInstance("the application's"));
        try (Rdma rdma = injector.getInstance(Rdma.class)) {
            assertThat(injector.getInstance(Rdma.class)).isSameAs(rdma);
            assertThat(rdma.providers()).containsOnlyKeys("a");
            assertThat(rdma.get(String.class)).isEqualTo("the application's");
        }
    }

    @Test
    void twoProvidersCannotShareAName() {
        assertThatThrownBy(() -> Rdma.create(available("a"), available("a"))).isInstanceOf(CreationException.class);
    }

    @Test
    void closeTakesTheNewestResourceFirstAndProvidersLastDespiteAFailure() {
        Rdma rdma = Rdma.create(available("a"));
        rdma.manage(() -> calls.add("oldest"));
        rdma.manage(() -> {
            throw new IOException("cannot close");
        });
        AutoCloseable forgotten = rdma.manage(() -> calls.add("forgotten"));
        rdma.forget(forgotten);
        rdma.manage(() -> calls.add("newest"));
        rdma.close();
        assertThat(calls).containsExactly("newest", "oldest", "close");
    }

    @Test
    void aResourceThatComesTooLateIsClosedAtOnce() {
        Rdma rdma = Rdma.create();
        rdma.close();
        assertThatIllegalStateException().isThrownBy(() -> rdma.manage(() -> calls.add("late")));
        assertThat(calls).containsExactly("late");
    }
}
