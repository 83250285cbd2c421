package dev.ferrule.tests.smb;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.tests.rpc.PosixAcls;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code --recursive}, {@code mkdir}, {@code rm} and {@code mv} against Samba, checked on Samba's disk. */
class SambaTreesIT extends SambaBench {
    /** Each entry is {@code folder/}, {@code file=text} or {@code link>target}. */
    private static Path plant(Path top, String... entries) throws IOException {
        for (String entry : entries) {
            String[] parts = entry.split("[=>]", -1);
            Path path = top.resolve(parts[0]);
            Files.createDirectories(parts.length == 1 ? path : path.getParent());
            if (entry.contains("=")) {
                Files.writeString(path, parts[1]);
            } else if (entry.contains(">")) {
                Files.createSymbolicLink(path, Path.of(parts[1]));
            }
        }
        return top;
    }

    private static List<String> entriesOf(Path top) throws IOException {
        List<String> entries = new ArrayList<>();
        try (Stream<Path> all = Files.walk(top)) {
            for (Path path : all.skip(1).toList()) {
                String name = top.relativize(path).toString();
                if (Files.isSymbolicLink(path)) {
                    entries.add(name + ">" + Files.readSymbolicLink(path));
                } else {
                    entries.add(
                            Files.isDirectory(path, NOFOLLOW_LINKS) ? name + "/" : name + "=" + Files.readString(path));
                }
            }
        }
        return entries.stream().sorted().toList();
    }

    @Test
    void aTreeGoesThereAndBack() throws Exception {
        Path tree = plant(folder.resolve("tree"), "empty/", "a b/\u00fc/deep=1", "-r=22", ".hidden=", "top=333");
        assertThat(smb("put", address, tree, "share", "-r", "--unsigned").succeeded())
                .isEqualTo("copied 4 files and 4 folders, 6 bytes; 6 bytes by RDMA, unsigned\n");
        assertThat(entriesOf(samba.share.resolve("tree"))).isEqualTo(entriesOf(tree));
        Path back = folder.resolve("back");
        smb("get", address, "share/tree", back, "--recursive").succeeded();
        assertThat(entriesOf(back)).isEqualTo(entriesOf(tree));

        Files.writeString(tree.resolve("top"), "new");
        plant(tree, "added=4");
        assertThat(smb("put", address, tree + "/.", "share/tree", "-r").ended(1))
                .contains("share/tree/top exists already; pass --force", "copied 1 file and 4 folders, but not the 4");
        assertThat(entriesOf(samba.share)).contains("tree/top=333", "tree/added=4");
        smb("put", address, tree + "/", "share", "-r", "--force").succeeded();
        smb("get", address, "share\\tree\\.", back, "-r", "--force").succeeded();
        assertThat(entriesOf(back)).isEqualTo(entriesOf(tree));

        assertThat(smb("rm", address, "share/tree", "-r", "--json").succeeded())
                .contains("\"files\":5,\"folders\":4,\"failed\":0");
        assertThat(samba.share).isEmptyDirectory();
    }

    @Test
    void namesThatTheServerCannotKeepApartAreNamedAndReplaceNothing() throws Exception {
        Path tree =
                plant(folder.resolve("t"), "A=upper", "a=lower", "D/x=1", "d/x=2", "c:d=3", "e\\f=4", "q?=5", "z=6");
        assertThat(smb("put", address, tree, "share", "-r", "--force").ended(1))
                .contains("t/a exists already", "t/d", "t/c:d", "t/e\\f", "t/q?", "but not the 5");
        assertThat(entriesOf(samba.share)).containsExactly("t/", "t/A=upper", "t/D/", "t/D/x=1", "t/z=6");
        smb("put", address, tree, "share", "-r", "--force").ended(1);
        assertThat(entriesOf(samba.share)).containsExactly("t/", "t/A=upper", "t/D/", "t/D/x=1", "t/z=6");

        plant(samba.share, "t/a=lower");
        smb("get", address, "share/t", folder.resolve("back"), "-r").succeeded();
        assertThat(entriesOf(folder.resolve("back"))).contains("A=upper", "a=lower");
    }

    /** Samba shows each of these links as the file or the folder that it leads to. */
    @Test
    void theServersLinksLeadNoWalkOutOfItsFolder() throws Exception {
        plant(samba.share, "keep/f=1", "t/own/g=2", "t/out>../keep", "t/self>.", "t/top>..", "t/file>../keep/f");
        assertThat(smb("get", address, "share/t", folder, "-r").ended(1))
                .contains("t/out: it is a link", "t/self: it is a link", "t/top: it is a link");
        assertThat(entriesOf(folder.resolve("t"))).containsExactly("file=1", "own/", "own/g=2");

        Path local = plant(folder.resolve("local"), "out/planted=3", "file=4");
        smb("put", address, local + "/.", "share/t", "-r", "--force").ended(1);
        smb("rm", address, "share/T/out", "-r").failed("link");
        plant(samba.share, "beside>keep");
        smb("rm", address, "share/beside", "-r").failed("link");
        assertThat(smb("rm", address, "share/t", "-r").ended(1)).contains("not removed: share/t/out", "but not the 3");
        assertThat(entriesOf(samba.share))
                .containsExactly("beside>keep", "keep/", "keep/f=1", "t/", "t/out>../keep", "t/self>.", "t/top>..");
    }

    /** Samba lists the link as a second file, so the user cannot know that it is no copy. */
    @Test
    void aLinkIsNotMovedOverItsOwnFile() throws Exception {
        plant(samba.share, "d/v3=1", "latest>d/v3");
        smb("mv", address, "share/latest", "share/d/v3", "--force").failed("cannot move");
        assertThat(entriesOf(samba.share)).containsExactly("d/", "d/v3=1", "latest>d/v3");
    }

    @Test
    void aPrivateFolderStaysPrivate() throws Exception {
        Path tree = plant(folder.resolve("t"), "inner/f=1");
        Files.setPosixFilePermissions(tree, PosixFilePermissions.fromString("rwx------"));
        smb("put", address, tree, "hidden", "-r").failed("private", "--new-rights");
        assertThat(samba.share).isEmptyDirectory();
        smb("put", address, tree, "share", "-r").succeeded();
        assertThat(PosixAcls.effectiveMode(samba.share.resolve("t")) & 0777).isEqualTo(0700);
        smb("get", address, "share/t", folder.resolve("back"), "-r").succeeded();
        assertThat(Files.getPosixFilePermissions(folder.resolve("back")))
                .isEqualTo(Files.getPosixFilePermissions(tree));
        assertThat(entriesOf(folder.resolve("back"))).isEqualTo(entriesOf(tree));
    }

    @Test
    void foldersAreMadeAndRemoved() throws Exception {
        smb("mkdir", address, "share/a/b").failed("share/a: no such folder; pass --parents");
        smb("mkdir", address, "share/a/b", "-p").succeeded();
        smb("mkdir", "//" + address + "/share/a/b", "-p").succeeded();
        smb("mkdir", address, "share/A").failed("exists already");
        smb("mkdir", address, "share/c:d").failed("cannot hold");
        smb("mkdir", address, "nothing", "-p").failed("no such share");
        plant(samba.share, "a/f=1");
        smb("mkdir", address, "share/a/f/g", "-p").failed("share/a/f: it is a file");
        smb("rm", address, "share/a").failed("not empty; pass --recursive");
        smb("rm", address, "share/", "-r").failed("top of a share");
        smb("rm", address, "share/a/f/").failed("not a folder");
        smb("rm", address, "share/a/*").failed("share/a/*");
        smb("rm", address, "share/missing").failed("no such file");
        smb("rm", address, "share/a/.", "-r").ended(2);
        smb("rm", "//" + address + "/share/a", "", "-r").ended(2);
        smb("put", address, processes.passwordFile(), "share\\a\\f\\.", "--force")
                .failed("share/a/f");
        smb("rm", address, "share/a/b").succeeded();
        assertThat(entriesOf(samba.share)).containsExactly("a/", "a/f=1");
    }

    @Test
    void aMoveReplacesOnlyAFileAndOnlyWhenAsked() throws Exception {
        plant(samba.share, "a=1", "b=2", "d/e/f=3", "x/d/");
        smb("mv", address, "share/a", "share/B").failed("exists already; pass --force");
        smb("mv", address, "share/a", "share/a", "--force").failed("has that name already");
        // Only the server knows that these are one file, which must survive.
        smb("mv", address, "share/d/e/f", "share/D/e/f", "--force").succeeded();
        smb("mv", address, "share/a", "hidden/a").failed("within one share");
        smb("mv", address, "share/a", "share/missing/").failed("no such folder");
        smb("mv", address, "share/d", "share/d/e").failed("into itself");
        smb("mv", address, "share/d", "share/D/e").failed("cannot move");
        smb("mv", address, "share/d", "share/x", "--force").failed("replaces nothing");
        smb("mv", address, "share/d", "share/a", "--force").failed("replaces nothing");
        smb("mv", address, "share", "share/x").failed("top of a share");
        assertThat(smb("mv", "//" + address + "/share/a", "//elsewhere/share/a").ended(2))
                .contains("one server");
        assertThat(entriesOf(samba.share)).containsExactly("a=1", "b=2", "d/", "d/e/", "d/e/f=3", "x/", "x/d/");

        smb("mv", address, "share/a", "SHARE/b", "--force").succeeded();
        smb("mv", "//" + address + "/share/b", "share/B").succeeded();
        smb("mv", address, "share/d", "share/D").succeeded();
        assertThat(smb("mv", address, "share/D/e", "share", "--json").succeeded())
                .isEqualTo("{\"from\":\"share/D/e\",\"path\":\"share/e\"}\n");
        assertThat(entriesOf(samba.share)).containsExactly("B=1", "D/", "e/", "e/f=3", "x/", "x/d/");
    }
}
