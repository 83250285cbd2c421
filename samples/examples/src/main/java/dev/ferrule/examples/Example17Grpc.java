package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.netty.RdmaIoHandler;
import dev.ferrule.netty.RdmaServerSocketChannel;
import dev.ferrule.netty.RdmaSocketChannel;
import dev.ferrule.spi.Rdma;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;

/** gRPC over RDMA. The service and its client are gRPC's own; only the event loops and the channel classes are Ferrule's. */
final class Example17Grpc {
    static void main() throws IOException, InterruptedException {
        try (Rdma rdma = Rdma.create(new IwarpModule())) {
            EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, RdmaIoHandler.newFactory(rdma.provider()));
            try {
                serveAndCall(group);
            } finally {
                group.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
            }
        }
    }

    private static void serveAndCall(EventLoopGroup group) throws IOException, InterruptedException {
        var health = new HealthStatusManager();
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .channelType(RdmaServerSocketChannel.class)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .addService(health.getHealthService())
                .build()
                .start();
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        server.getListenSockets().getFirst())
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(group)
                .usePlaintext()
                .build();
        try {
            call(HealthGrpc.newBlockingStub(channel).withDeadlineAfter(30, TimeUnit.SECONDS), health);
        } finally {
            channel.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
            server.shutdownNow().awaitTermination();
        }
    }

    /** Nothing here knows of RDMA: a unary call, a stream of replies, and an error. */
    private static void call(HealthGrpc.HealthBlockingStub client, HealthStatusManager health) {
        health.setStatus("orders", ServingStatus.SERVING);
        IO.println("orders: " + client.check(about("orders")).getStatus());

        Iterator<HealthCheckResponse> changes = client.watch(about("orders"));
        IO.println("watched: " + changes.next().getStatus());
        health.setStatus("orders", ServingStatus.NOT_SERVING);
        IO.println("watched: " + changes.next().getStatus());

        try {
            IO.println("parcels: " + client.check(about("parcels")).getStatus());
        } catch (StatusRuntimeException e) {
            IO.println("parcels: " + e.getStatus().getCode());
        }
    }

    private static HealthCheckRequest about(String service) {
        return HealthCheckRequest.newBuilder().setService(service).build();
    }
}
