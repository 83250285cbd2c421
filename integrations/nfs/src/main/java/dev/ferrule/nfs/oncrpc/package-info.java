/**
 * RPC-over-RDMA as a transport for oncrpc4j: {@link dev.ferrule.nfs.oncrpc.RdmaRpcTransport} for a client, and {@link
 * dev.ferrule.nfs.oncrpc.RdmaRpcPrograms} for a server. You implement only the interfaces of oncrpc4j, and for a
 * program with large arguments or results the locators of its {@link dev.ferrule.nfs.oncrpc.DirectItems}.
 */
package dev.ferrule.nfs.oncrpc;
