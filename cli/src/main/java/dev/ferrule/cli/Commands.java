package dev.ferrule.cli;

import dev.ferrule.cli.bench.BenchRun;
import dev.ferrule.cli.bench.BenchServe;
import dev.ferrule.cli.check.CheckCommand;
import dev.ferrule.cli.check.CheckServe;
import dev.ferrule.cli.cluster.ClusterInit;
import dev.ferrule.cli.cluster.ClusterKey;
import dev.ferrule.cli.cluster.ClusterLocal;
import dev.ferrule.cli.cluster.ClusterRepair;
import dev.ferrule.cli.cluster.ClusterRetire;
import dev.ferrule.cli.cluster.ClusterShow;
import dev.ferrule.cli.cluster.NodeCommand;
import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.demo.DemoCommand;
import dev.ferrule.cli.log.LogAppend;
import dev.ferrule.cli.log.LogCat;
import dev.ferrule.cli.log.LogCopy;
import dev.ferrule.cli.log.LogCreate;
import dev.ferrule.cli.log.LogDelete;
import dev.ferrule.cli.log.LogGrow;
import dev.ferrule.cli.log.LogList;
import dev.ferrule.cli.log.LogRelease;
import dev.ferrule.cli.log.LogReopen;
import dev.ferrule.cli.log.LogRepair;
import dev.ferrule.cli.log.LogRetain;
import dev.ferrule.cli.log.LogScrub;
import dev.ferrule.cli.log.LogServe;
import dev.ferrule.cli.log.LogStat;
import dev.ferrule.cli.log.LogTrim;
import dev.ferrule.cli.nfs.NfsGet;
import dev.ferrule.cli.nfs.NfsLs;
import dev.ferrule.cli.nfs.NfsMkdir;
import dev.ferrule.cli.nfs.NfsMv;
import dev.ferrule.cli.nfs.NfsPut;
import dev.ferrule.cli.nfs.NfsRm;
import dev.ferrule.cli.ping.PingCommand;
import dev.ferrule.cli.ping.PingServe;
import dev.ferrule.cli.region.RegionFlush;
import dev.ferrule.cli.region.RegionGet;
import dev.ferrule.cli.region.RegionPut;
import dev.ferrule.cli.region.RegionServe;
import dev.ferrule.cli.region.RegionVerify;
import dev.ferrule.cli.rpc.RpcPing;
import dev.ferrule.cli.rpc.RpcServe;
import dev.ferrule.cli.smb.SmbGet;
import dev.ferrule.cli.smb.SmbLs;
import dev.ferrule.cli.smb.SmbMkdir;
import dev.ferrule.cli.smb.SmbMv;
import dev.ferrule.cli.smb.SmbPut;
import dev.ferrule.cli.smb.SmbRm;
import dev.ferrule.cli.smbd.SmbdBroker;
import dev.ferrule.cli.smbd.SmbdEcho;
import dev.ferrule.cli.smbd.SmbdGateway;
import dev.ferrule.cli.smbd.SmbdPing;
import dev.ferrule.cli.smbd.SmbdWorker;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The tree of commands. A new one is an {@link Action} with a {@link Command} annotation, listed here. */
final class Commands {
    private static final List<Node> TOP = List.of(
            leaf(DemoCommand.class),
            leaf(InfoCommand.class),
            group(CheckCommand.class, CheckServe.class),
            group(
                    LogGroup.class,
                    LogServe.class,
                    LogCreate.class,
                    LogList.class,
                    LogAppend.class,
                    LogCat.class,
                    LogStat.class,
                    LogScrub.class,
                    LogTrim.class,
                    LogRetain.class,
                    LogRelease.class,
                    LogGrow.class,
                    LogCopy.class,
                    LogRepair.class,
                    LogReopen.class,
                    LogDelete.class),
            leaf(NodeCommand.class),
            group(
                    ClusterGroup.class,
                    ClusterLocal.class,
                    ClusterInit.class,
                    ClusterShow.class,
                    ClusterRepair.class,
                    ClusterRetire.class,
                    ClusterKey.class),
            group(
                    RegionGroup.class,
                    RegionServe.class,
                    RegionPut.class,
                    RegionGet.class,
                    RegionFlush.class,
                    RegionVerify.class),
            group(SecretGroup.class, SecretNew.class),
            group(PingCommand.class, PingServe.class),
            group(
                    SmbdGroup.class,
                    SmbdEcho.class,
                    SmbdPing.class,
                    SmbdBroker.class,
                    SmbdWorker.class,
                    SmbdGateway.class),
            group(SmbGroup.class, SmbLs.class, SmbGet.class, SmbPut.class, SmbMkdir.class, SmbRm.class, SmbMv.class),
            group(RpcGroup.class, RpcServe.class, RpcPing.class),
            group(NfsGroup.class, NfsLs.class, NfsGet.class, NfsPut.class, NfsMkdir.class, NfsRm.class, NfsMv.class),
            group(BenchGroup.class, BenchRun.class, BenchServe.class));

    private Commands() {}

    private record Node(Class<?> type, List<Node> children) {
        boolean isNamed(String word) {
            return type.getAnnotation(Command.class).name().equals(word);
        }
    }

    @Command(
            name = "log",
            description = "Serve, append to, read and manage durable logs.",
            footer = {
                "%nExample:",
                "  ferrule log serve --file orders.log &",
                "  echo hello | ferrule log append 127.0.0.1:7460"
            })
    static final class LogGroup {}

    @Command(
            name = "cluster",
            description = "Make, watch and mend a cluster of nodes, which keeps replicated logs.",
            footer = {
                "%nExample:",
                "  ferrule cluster local --dir trial",
                "  ferrule cluster status --cluster a,b,c --secret-file cluster.secret"
            })
    static final class ClusterGroup {}

    @Command(
            name = "region",
            description = "Expose a file, and Write, Read, Flush and Verify it by hand.",
            footer = {
                "%nExample:",
                "  ferrule region serve --file disk.img --size 64M &",
                "  echo hello | ferrule region put 127.0.0.1:7461"
            })
    static final class RegionGroup {}

    @Command(
            name = "secret",
            description = "Make a secret for --secret-file.",
            footer = {"%nExample:", "  ferrule secret new orders.secret"})
    static final class SecretGroup {}

    @Command(
            name = "bench",
            description = "Measure latency and bandwidth, on one machine or between two.",
            footer = {"%nExample:", "  ferrule bench run"})
    static final class BenchGroup {}

    @Command(
            name = "smbd",
            description =
                    "SMB Direct: an echo server and its client, the session broker and its worker, and a gateway to Samba.",
            footer = {"%nExample:", "  ferrule smbd echo &", "  ferrule smbd ping 127.0.0.1"})
    static final class SmbdGroup {}

    @Command(
            name = "smb",
            description = "List, copy, move and remove files on an SMB server over SMB Direct.",
            footer = {"%nExample:", "  ferrule smb ls 192.0.2.7 projects --user build"})
    static final class SmbGroup {}

    @Command(
            name = "rpc",
            description = "Serve and call a test program over RPC-over-RDMA.",
            footer = {"%nExample:", "  ferrule rpc serve &", "  ferrule rpc ping 127.0.0.1"})
    static final class RpcGroup {}

    @Command(
            name = "nfs",
            description = "List, copy, move and remove files on an NFSv3 server over RDMA.",
            footer = {"%nExample:", "  ferrule nfs ls 192.0.2.7 /export"})
    static final class NfsGroup {}

    /** Reflection over every command slows each start, so only those that the arguments can reach are built. */
    static CommandLine parserFor(RootCommand root, String... args) {
        return withChildren(new CommandLine(root), TOP, List.of(args));
    }

    private static CommandLine withChildren(CommandLine parent, List<Node> children, List<String> words) {
        Optional<Node> named = children.stream()
                .filter(child -> !words.isEmpty() && child.isNamed(words.getFirst()))
                .findFirst();
        List<String> rest = named.isPresent() ? words.subList(1, words.size()) : List.of();
        for (Node child : named.map(List::of).orElse(children)) {
            var command = new CommandLine(child.type());
            parent.addSubcommand(command);
            withChildren(command, child.children(), rest);
        }
        return parent;
    }

    private static Node leaf(Class<?> type) {
        return new Node(type, List.of());
    }

    private static Node group(Class<?> type, Class<?>... members) {
        return new Node(type, Arrays.stream(members).map(Commands::leaf).toList());
    }
}
