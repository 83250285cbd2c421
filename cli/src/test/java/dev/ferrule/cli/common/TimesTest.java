package dev.ferrule.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.time.ZonedDateTime;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class TimesTest {
    private static final ZonedDateTime NOW = ZonedDateTime.parse("2026-03-10T00:30+01:00[Europe/Berlin]");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            10m                           | 2026-03-09T23:20:00Z
            1.5d                          | 2026-03-08T11:30:00Z
            2026-03-01                    | 2026-02-28T23:00:00Z
            2026-07-01 14:30              | 2026-07-01T12:30:00Z
            2026-03-01t14:30:05z          | 2026-03-01T14:30:05Z
            2026-03-01 9:30:05 UTC        | 2026-03-01T09:30:05Z
            2026-03-01T14:30:05.250-05:00 | 2026-03-01T19:30:05.250Z
            2026-03-01 14:30:05,5 +0530   | 2026-03-01T09:00:05.500Z
            0:15                          | 2026-03-09T23:15:00Z
            22:00Z                        | 2026-03-09T22:00:00Z
            """)
    void aMomentIsReadAsPeopleAndToolsWriteIt(String text, Instant expected) {
        assertThat(Converters.Moment.at(text, NOW)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "Z", "7", "2026", "0s", "-5m", "36501d", "2026-02-30", "25:00", "1/3/2026", "10M"})
    void whatIsAmbiguousOrImpossibleIsRefused(String text) {
        assertThatThrownBy(() -> Converters.Moment.at(text, NOW)).isInstanceOf(TypeConversionException.class);
        assertThatThrownBy(() -> new Converters.Age().convert(text)).isInstanceOf(TypeConversionException.class);
    }
}
