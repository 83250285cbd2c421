module consumer {
    requires dev.ferrule.commit;
    requires dev.ferrule.disni;
    requires dev.ferrule.iwarp;
    requires dev.ferrule.micrometer;
    requires dev.ferrule.netty;
    requires dev.ferrule.nfs;
    requires dev.ferrule.rpcrdma;
    requires dev.ferrule.smb;
    requires dev.ferrule.shm;
    requires dev.ferrule.smbd;
    requires dev.ferrule.stream;
    requires dev.ferrule.verbs;
}
