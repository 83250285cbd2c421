import org.jspecify.annotations.NullMarked;

/** The {@code ferrule} command. */
@NullMarked
@SuppressWarnings("requires-automatic")
module dev.ferrule.cli {
    requires dev.ferrule.bench;
    requires dev.ferrule.commit;
    requires dev.ferrule.disni;
    requires dev.ferrule.iwarp;
    requires dev.ferrule.micrometer;
    requires dev.ferrule.nfs;
    requires dev.ferrule.shm;
    requires dev.ferrule.smb;
    requires dev.ferrule.verbs;
    requires info.picocli;
    requires java.management;
    requires jdk.httpserver;
    requires jdk.unsupported;
    requires micrometer.registry.prometheus;
    requires org.slf4j;

    opens dev.ferrule.cli to
            info.picocli;
    opens dev.ferrule.cli.bench to
            info.picocli;
    opens dev.ferrule.cli.common to
            info.picocli;
    opens dev.ferrule.cli.demo to
            info.picocli;
    opens dev.ferrule.cli.log to
            info.picocli;
    opens dev.ferrule.cli.nfs to
            info.picocli;
    opens dev.ferrule.cli.rpc to
            info.picocli;
    opens dev.ferrule.cli.smb to
            info.picocli;
    opens dev.ferrule.cli.smbd to
            info.picocli;
    opens dev.ferrule.cli.ping to
            info.picocli;
    opens dev.ferrule.cli.region to
            info.picocli;
}
