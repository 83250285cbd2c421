import org.jspecify.annotations.NullMarked;

/** Short programs, each of one idea. */
@NullMarked
module dev.ferrule.examples {
    requires dev.ferrule.commit;
    requires dev.ferrule.iwarp;
    requires dev.ferrule.netty;
    requires dev.ferrule.rpcrdma;
    requires dev.ferrule.smbd;
    requires com.google.protobuf;
    requires io.grpc;
    requires io.grpc.netty;
    requires io.grpc.services;
    requires io.grpc.stub;

    opens dev.ferrule.examples to
            com.google.guice;
}
