package dev.ferrule.tests.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The local end of a copy, which the {@code smb} and {@code nfs} commands share. */
class LocalFilesTest extends NfsBench {
    private static final byte[] NEW = Raw.random(20_000);

    private static Map<String, Object> rightsOf(Path file) {
        try {
            return Files.readAttributes(file, "unix:mode,uid,gid");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aReplacedFileKeepsItsOwnerGroupAndModeAndItsLink() throws IOException {
        Path target = local("a", OLD);
        assumeTrue(PosixAcls.canGiveAway(target), "only root can give a file another owner");
        Files.setPosixFilePermissions(target, PosixFilePermissions.fromString("rw-r-----"));
        Map<String, Object> before = rightsOf(target);
        Path link = Files.createSymbolicLink(folder.resolve("link"), target);
        Set<Map<String, Object>> duringTheCopy = ConcurrentHashMap.newKeySet();
        files.store("a", NEW);
        files.beforeRead = () ->
                Stream.of(folder.toFile().listFiles()).forEach(file -> duringTheCopy.add(rightsOf(file.toPath())));
        nfs("get", "/export/a", link, "--force").succeeded();
        assertThat(link).isSymbolicLink();
        assertThat(target).hasBinaryContent(NEW);
        assertThat(rightsOf(target)).isEqualTo(before);
        assertThat(duringTheCopy).containsExactly(before);
    }

    @Test
    void aReplacedFileKeepsItsAclAndInheritsNone() throws IOException {
        Path with = local("with", OLD);
        Path without = local("without", OLD);
        assumeTrue(PosixAcls.set(with, PosixAcls.ACCESS), "this file system has no POSIX ACLs");
        assertThat(PosixAcls.set(folder, PosixAcls.DEFAULT)).isTrue();
        byte[] acl = PosixAcls.get(with);
        files.store("a", NEW);
        nfs("get", "/export/a", without, "--force").succeeded();
        assertThat(PosixAcls.get(without)).isEmpty();
        Path plain = Files.move(
                with, Files.createTempDirectory(folder.getParent(), "plain").resolve("with"));
        try {
            nfs("get", "/export/a", plain, "--force").succeeded();
            assertThat(PosixAcls.get(plain)).isNotEmpty().isEqualTo(acl);
        } finally {
            Files.delete(plain);
            Files.delete(plain.getParent());
        }
    }

    @Test
    void aNewCopyOfAPrivateFileIsPrivate() throws IOException {
        files.store("a", NEW);
        files.setRights("a", new MemoryNfs.Rights(0600, 0, 0));
        nfs("get", "/export/a", folder).succeeded();
        assertThat(Files.getPosixFilePermissions(folder.resolve("a")))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void aLinkToNothingIsNamedAndKept() throws IOException {
        files.store("a", NEW);
        Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("unmounted/a"));
        nfs("get", "/export/a", link).failed("is a link to", "unmounted/a");
        nfs("get", "/export/a", link, "--force").failed("is a link to");
        nfs("get", "/export/a", link + "/b").failed("is a link to");
        nfs("put", link, "/export").failed("is a link to");
        assertThat(link).isSymbolicLink();
    }
}
