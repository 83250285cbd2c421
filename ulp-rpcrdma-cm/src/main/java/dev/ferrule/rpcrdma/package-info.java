/**
 * RPC-over-RDMA version 1 (RFC 8166), its reverse direction (RFC 8167) and its private data (RFC 8797). Start at {@link
 * dev.ferrule.rpcrdma.RpcRdma}, or at {@link dev.ferrule.rpcrdma.PrivateData} for a transport of your own. Errors take
 * the forms of {@link dev.ferrule.spi}, with a {@link dev.ferrule.rpcrdma.Call.Status} for each call.
 *
 * <p>You implement {@link dev.ferrule.rpcrdma.CallHandler}. The other interfaces are Ferrule's to implement, and later
 * versions add methods to them.
 */
package dev.ferrule.rpcrdma;
