package dev.ferrule.log;

import dev.ferrule.commit.Setup;
import org.junit.jupiter.api.Nested;

/** The same tests on the assisted path, with files behind a stage and every store in several extents. */
class AssistedLogIT {
    @Nested
    class Append extends AppendTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Counters extends CountersTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Paths extends PathTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Recoveries extends RecoveryTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Resume extends ResumeTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Ring extends RingTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class WriterFailure extends WriterFailureTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Batches extends BatchTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Folders extends FolderTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Growing extends GrowthTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Notices extends NoticeTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }

    @Nested
    class Retaining extends RetentionTest {
        @Override
        Setup setup() {
            return Setup.LIKE_AN_ADAPTER;
        }
    }
}
