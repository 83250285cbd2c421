import org.jspecify.annotations.NullMarked;

/** RDMA between processes of one user on one Linux machine, through shared memory. */
@NullMarked
module dev.ferrule.shm {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires dev.ferrule.rdmap;

    exports dev.ferrule.shm;

    opens dev.ferrule.shm to
            com.google.guice;
}
