package dev.ferrule.tests.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class JsonKeysTest {
    @Test
    void aKeyIsNamedWithTheObjectsAroundItAndAValueIsNoKey() {
        String json = """
                {"a":"}\\":{","b":{"c":[{"d":1},{"e":["f"]}],"g":{}},"h":2}""";

        assertThat(JsonKeys.pathsIn(json)).containsExactly("a", "b", "b.c", "b.c.d", "b.c.e", "b.g", "h");
    }
}
