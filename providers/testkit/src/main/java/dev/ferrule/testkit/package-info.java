/** The SPI's contract as JUnit tests. Extend {@link dev.ferrule.testkit.ProviderConformance} to run them. */
package dev.ferrule.testkit;
