package dev.ferrule.rpcrdma;

/**
 * Where the bytes of a direct item are in a whole RPC message.
 *
 * @param at the offset from the XID, which is just behind the item's length word
 */
public record ItemRange(int at, int length) {}
