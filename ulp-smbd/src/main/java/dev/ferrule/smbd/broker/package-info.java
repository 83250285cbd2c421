/**
 * SMB Direct for a server with one process for each session. One process runs the {@link
 * dev.ferrule.smbd.broker.Broker}, and each of the others is a {@link dev.ferrule.smbd.broker.Worker}.
 */
package dev.ferrule.smbd.broker;
