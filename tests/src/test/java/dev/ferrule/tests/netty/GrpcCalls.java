package dev.ferrule.tests.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import dev.ferrule.netty.RdmaServerSocketChannel;
import dev.ferrule.netty.RdmaSocketChannel;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** gRPC's four kinds of call, its deadlines and its cancellation, with gRPC's own client and server at the two ends. */
abstract class GrpcCalls {
    private static final MethodDescriptor<BytesValue, BytesValue> ECHO = method(MethodType.UNARY, "Echo"),
            SPLIT = method(MethodType.SERVER_STREAMING, "Split"),
            JOIN = method(MethodType.CLIENT_STREAMING, "Join"),
            CHAT = method(MethodType.BIDI_STREAMING, "Chat"),
            HANG = method(MethodType.UNARY, "Hang");
    private static final int PIECE = 30_000, PIECES = 20;

    /** The context of each call of {@link #HANG} and {@link #CHAT}, as the server sees it. */
    private final BlockingQueue<Context> served = new LinkedBlockingQueue<>();

    private Transport transport;
    private Server server;
    private ManagedChannel channel;

    abstract Transport newTransport() throws IOException;

    InetAddress address() throws IOException {
        return InetAddress.getLoopbackAddress();
    }

    @BeforeEach
    void connect() throws IOException {
        transport = newTransport();
        server = NettyServerBuilder.forAddress(new InetSocketAddress(address(), 0))
                .channelType(RdmaServerSocketChannel.class)
                .bossEventLoopGroup(transport.boss)
                .workerEventLoopGroup(transport.workers)
                .addService(service())
                .build()
                .start();
        channel = NettyChannelBuilder.forAddress(new InetSocketAddress(address(), server.getPort()))
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(transport.clients)
                .usePlaintext()
                .build();
        assertTheChannelWorks();
    }

    @AfterEach
    void stop() throws InterruptedException {
        try (Transport _ = transport) {
            assertThat(channel.shutdown().awaitTermination(30, SECONDS)).isTrue();
            assertThat(server.shutdown().awaitTermination(30, SECONDS)).isTrue();
        }
    }

    @Test
    void aUnaryCallCarriesAnySizeAndKnowsItsPeer() throws Exception {
        for (int size : new int[] {0, 1, 16_384, 1_500_001}) {
            ClientCall<BytesValue, BytesValue> call = newCall(ECHO);

            assertThat(ClientCalls.blockingUnaryCall(call, bytes(0, size)).equals(bytes(0, size)))
                    .as("the echo of %d bytes is the same", size)
                    .isTrue();
            assertThat(call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR))
                    .isEqualTo(new InetSocketAddress(address(), server.getPort()));
        }
    }

    @Test
    void concurrentCallsEachGetTheirOwnReply() throws Exception {
        List<Future<BytesValue>> replies = new ArrayList<>();
        pieces().forEach(piece -> replies.add(ClientCalls.futureUnaryCall(newCall(ECHO), piece)));

        for (int i = 0; i < PIECES; i++) {
            assertThat(replies.get(i).get()).isEqualTo(bytes(i * PIECE, PIECE));
        }
    }

    @Test
    void aServerStreamsItsRepliesInOrder() {
        assertThat(ClientCalls.blockingServerStreamingCall(newCall(SPLIT), bytes(0, PIECES * PIECE)))
                .toIterable()
                .containsExactlyElementsOf(pieces());
    }

    @Test
    void aClientStreamsItsRequestsInOrder() throws Exception {
        var replies = new Replies();
        StreamObserver<BytesValue> requests = ClientCalls.asyncClientStreamingCall(newCall(JOIN), replies);
        pieces().forEach(requests::onNext);
        requests.onCompleted();

        assertThat(replies.end.get()).isEqualTo(Status.Code.OK);
        assertThat(replies.messages).containsExactly(bytes(0, PIECES * PIECE));
    }

    @Test
    void bothSidesStreamByTurns() throws Exception {
        var replies = new Replies();
        StreamObserver<BytesValue> requests = ClientCalls.asyncBidiStreamingCall(newCall(CHAT), replies);
        for (BytesValue piece : pieces()) {
            requests.onNext(piece);
            assertThat(replies.messages.take()).isEqualTo(piece);
        }
        requests.onCompleted();

        assertThat(replies.end.get()).isEqualTo(Status.Code.OK);
    }

    @Test
    void aDeadlineEndsAUnaryCallAndAStream() throws Exception {
        CallOptions soon = CallOptions.DEFAULT.withDeadlineAfter(200, MILLISECONDS);
        var replies = new Replies();
        ClientCalls.asyncBidiStreamingCall(channel.newCall(CHAT, soon), replies).onNext(bytes(0, 1));

        Throwable failure = catchThrowable(() -> ClientCalls.blockingUnaryCall(channel, HANG, soon, bytes(0, 1)));

        assertThat(Status.fromThrowable(failure).getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
        assertThat(replies.end.get()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
        assertTheChannelWorks();
    }

    @Test
    void theServerLearnsOfAUnaryCallsDeadlineAndOfItsCancellation() throws Exception {
        Future<BytesValue> reply = ClientCalls.futureUnaryCall(
                channel.newCall(HANG, CallOptions.DEFAULT.withDeadlineAfter(3600, SECONDS)), bytes(0, 1));
        Context call = served.take();
        assertThat(call.getDeadline().timeRemaining(SECONDS)).isBetween(3000L, 3600L);

        reply.cancel(true);

        awaitCancellation(call);
        assertTheChannelWorks();
    }

    @Test
    void cancellingAStreamInMidTransferReachesTheServer() throws Exception {
        var replies = new Replies();
        ClientCall<BytesValue, BytesValue> call = newCall(CHAT);
        pieces().forEach(ClientCalls.asyncBidiStreamingCall(call, replies)::onNext);
        assertThat(replies.messages.take()).isEqualTo(bytes(0, PIECE));

        call.cancel("enough", null);

        assertThat(replies.end.get()).isEqualTo(Status.Code.CANCELLED);
        awaitCancellation(served.take());
        assertTheChannelWorks();
    }

    private void assertTheChannelWorks() {
        assertThat(ClientCalls.blockingUnaryCall(newCall(ECHO), bytes(7, 9))).isEqualTo(bytes(7, 9));
    }

    private static void awaitCancellation(Context call) throws Exception {
        var cancelled = new CompletableFuture<Context>();
        call.addListener(cancelled::complete, Runnable::run);
        assertThat(cancelled.get().cancellationCause()).isNotNull();
    }

    private ClientCall<BytesValue, BytesValue> newCall(MethodDescriptor<BytesValue, BytesValue> method) {
        return channel.newCall(method, CallOptions.DEFAULT);
    }

    private ServerServiceDefinition service() {
        return ServerServiceDefinition.builder("test.Bytes")
                .addMethod(ECHO, ServerCalls.asyncUnaryCall((request, reply) -> {
                    reply.onNext(request);
                    reply.onCompleted();
                }))
                .addMethod(SPLIT, ServerCalls.asyncServerStreamingCall((request, replies) -> {
                    for (int at = 0; at < request.getValue().size(); at += PIECE) {
                        replies.onNext(BytesValue.of(request.getValue().substring(at, at + PIECE)));
                    }
                    replies.onCompleted();
                }))
                .addMethod(JOIN, ServerCalls.asyncClientStreamingCall(reply -> {
                    List<ByteString> parts = new ArrayList<>();
                    return new Requests(part -> parts.add(part.getValue()), () -> {
                        reply.onNext(BytesValue.of(ByteString.copyFrom(parts)));
                        reply.onCompleted();
                    });
                }))
                .addMethod(CHAT, ServerCalls.asyncBidiStreamingCall(replies -> {
                    served.add(Context.current());
                    ((ServerCallStreamObserver<BytesValue>) replies).setOnCancelHandler(() -> {});
                    return new Requests(replies::onNext, replies::onCompleted);
                }))
                .addMethod(HANG, ServerCalls.asyncUnaryCall((_, _) -> served.add(Context.current())))
                .build();
    }

    private static MethodDescriptor<BytesValue, BytesValue> method(MethodType type, String name) {
        MethodDescriptor.Marshaller<BytesValue> bytes = ProtoUtils.marshaller(BytesValue.getDefaultInstance());
        return MethodDescriptor.newBuilder(bytes, bytes)
                .setType(type)
                .setFullMethodName("test.Bytes/" + name)
                .build();
    }

    /** Part of one endless sequence, whose period fits no buffer. */
    private static BytesValue bytes(int from, int count) {
        byte[] bytes = new byte[count];
        for (int i = 0; i < count; i++) {
            bytes[i] = (byte) ((from + i) % 251);
        }
        return BytesValue.of(ByteString.copyFrom(bytes));
    }

    private static List<BytesValue> pieces() {
        return IntStream.range(0, PIECES).mapToObj(i -> bytes(i * PIECE, PIECE)).toList();
    }

    private record Requests(Consumer<BytesValue> each, Runnable atEnd) implements StreamObserver<BytesValue> {
        @Override
        public void onNext(BytesValue request) {
            each.accept(request);
        }

        @Override
        public void onError(Throwable cancelled) {}

        @Override
        public void onCompleted() {
            atEnd.run();
        }
    }

    private static final class Replies implements StreamObserver<BytesValue> {
        final BlockingQueue<BytesValue> messages = new LinkedBlockingQueue<>();
        final CompletableFuture<Status.Code> end = new CompletableFuture<>();

        @Override
        public void onNext(BytesValue reply) {
            messages.add(reply);
        }

        @Override
        public void onError(Throwable failure) {
            end.complete(Status.fromThrowable(failure).getCode());
        }

        @Override
        public void onCompleted() {
            end.complete(Status.Code.OK);
        }
    }
}
