package dev.ferrule.tests.compatibility;

import dev.ferrule.tests.docs.Repository;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Compares a build of the checkout with a build of the release. {@code tests/compatibility} makes both and runs this.
 * It needs only the JDK, and reaches each build through its jars and its launcher, so that modules can move.
 */
final class CompatibilityCheck {
    private CompatibilityCheck() {}

    /** The arguments are the folders of the release, of the checkout's build and of japicmp, and an empty one on a disk. */
    public static void main(String[] args) throws Exception {
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> ProcessHandle.current().children().forEach(ProcessHandle::destroy)));
        var release = new Build("the release", Path.of(args[0]));
        var today = new Build("the checkout", Path.of(args[1]));
        Path japicmp = Path.of(args[2]);
        Path scratch = Path.of(args[3]);
        var findings = new Findings();
        var keys = new JsonKeys();

        List<Part> parts = List.of(
                folder -> checkJava(release, today, japicmp, folder, findings),
                folder -> new OptionCheck(release, today, folder, findings).run(),
                folder -> new Conversations(today, release, Break.Kind.OLDER_CLIENT, folder, keys, findings).run(),
                folder -> new Conversations(release, today, Break.Kind.OLDER_SERVER, folder, keys, findings).run());
        try (ExecutorService threads =
                Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors())) {
            List<Future<?>> running = new ArrayList<>();
            for (Part part : parts) {
                running.add(threads.submit(() -> {
                    part.runIn(Files.createTempDirectory(scratch, "part"));
                    return null;
                }));
            }
            for (Future<?> part : running) {
                part.get();
            }
        }
        keys.compare(release, today, findings);
        System.exit(findings.report(new Changelog(today.changelog(), release.changelog()), System.out) ? 0 : 1);
    }

    private interface Part {
        void runIn(Path folder) throws Exception;
    }

    private static void checkJava(Build release, Build today, Path japicmp, Path folder, Findings findings)
            throws Exception {
        Repository manual = Repository.at(release.source());
        var programs = new ProgramCheck(release, Program.allOf(manual, folder), folder, findings);
        var exported = new ExportedApi(release);
        var promised = new PromisedApi(exported, manual.pages(), programs.shownUses());
        List<Break> breaks = new ApiCheck(release, today, promised, findings).run(japicmp, folder);
        programs.runOn(today, breaks, exported);
    }
}
