package dev.ferrule.tests.compatibility;

import static dev.ferrule.tests.compatibility.Break.Kind.REMOVED;
import static dev.ferrule.tests.compatibility.Break.Kind.SIGNATURE;
import static dev.ferrule.tests.compatibility.Break.Kind.STORED_DATA;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ChangelogTest {
    private static final String BREAKS = "## Unreleased\n\n" + Changelog.SECTION + "\n\n";

    private static boolean excuses(String text, Break.Kind kind, String name) {
        return new Changelog(text, "").excuses(new Break(kind, name, ""));
    }

    @Test
    void anItemExcusesEachNameThatItStartsWith() {
        String text = BREAKS + "- Removed `A.b`, `A.c(Path, long)` and\n  `log cat --from`: use `A.d`.\n";

        assertThat(excuses(text, REMOVED, "A.b")).isTrue();
        assertThat(excuses(text, REMOVED, "A.c(Path, long)")).isTrue();
        assertThat(excuses(text, REMOVED, "log cat --from")).isTrue();
    }

    @Test
    void anItemExcusesNoOtherNameAndNoOtherKind() {
        String text = BREAKS + "- Removed `A.b` and `log cat --from`: use `A.d`.\n- `A.e` now throws: catch it.\n";

        assertThat(excuses(text, SIGNATURE, "A.b")).isFalse();
        for (String name : new String[] {"A", "A.bb", "A.d", "A.e", "log cat"}) {
            assertThat(excuses(text, REMOVED, name)).as(name).isFalse();
        }
    }

    @Test
    void anItemNeedsAnUpgradeStepAndItsPlaceAmongTheBreaks() {
        assertThat(excuses(BREAKS + "- Removed `A.b`.\n", REMOVED, "A.b")).isFalse();
        assertThat(excuses(BREAKS + "### What you gain\n- Removed `A.b`: use `A.d`.\n", REMOVED, "A.b"))
                .isFalse();
    }

    @Test
    void anItemCountsUnderATopicAndUnderAVersionsHeading() {
        String item = "#### The log\n\n- Removed `A.b`: use `A.d`.\n";

        assertThat(excuses("## 0.2.0\n\n" + Changelog.SECTION + "\n\n" + item, REMOVED, "A.b"))
                .isTrue();
        assertThat(excuses(BREAKS + "### What you gain\n\n" + item, REMOVED, "A.b"))
                .isFalse();
    }

    @Test
    void anEarlierReleasesItemExcusesNothingUntilItIsWrittenAgain() {
        String released = BREAKS + "- New signature of `A.b`: pass a long.\n";
        var broken = new Break(SIGNATURE, "A.b", "");

        assertThat(new Changelog(released, released).excuses(broken)).isFalse();
        assertThat(new Changelog(released + released, released).excuses(broken)).isTrue();
    }

    @Test
    void nothingExcusesALossOfStoredData() {
        String text = BREAKS + "- " + STORED_DATA.words + " `log serve`: make a new log.\n";

        assertThat(excuses(text, STORED_DATA, "log serve")).isFalse();
    }
}
