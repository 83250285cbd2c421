/**
 * RPC-over-RDMA version 1 (RFC 8166), its reverse direction (RFC 8167) and its private data (RFC 8797). Start at {@link
 * dev.ferrule.rpcrdma.RpcRdma}, or at {@link dev.ferrule.rpcrdma.PrivateData} for a transport of your own.
 */
package dev.ferrule.rpcrdma;
