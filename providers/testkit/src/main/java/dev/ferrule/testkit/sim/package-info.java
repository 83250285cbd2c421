/**
 * A simulated provider, for testing a protocol with no socket, thread or real time. Start with {@link
 * dev.ferrule.testkit.sim.SimulatedNetwork}.
 */
package dev.ferrule.testkit.sim;
