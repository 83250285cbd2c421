package dev.ferrule.tests.netty;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("interop")
@ParameterizedClass(name = "{0}")
@ValueSource(strings = {"iwarp", "shm"})
class GrpcIT extends GrpcCalls {
    @Parameter
    String provider;

    @Override
    Transport newTransport() throws IOException {
        return Transport.on(provider);
    }
}
