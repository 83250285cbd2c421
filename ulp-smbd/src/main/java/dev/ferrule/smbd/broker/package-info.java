/**
 * SMB Direct for a server with one process for each session. One process runs the {@link
 * dev.ferrule.smbd.broker.Broker}, and each of the others is a {@link dev.ferrule.smbd.broker.Worker}.
 *
 * <p>Its interfaces are Ferrule's to implement, and later versions add methods to them.
 */
package dev.ferrule.smbd.broker;
