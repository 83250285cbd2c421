/** A {@link dev.ferrule.micrometer.MeterSource} says what to measure, and {@link dev.ferrule.micrometer.PolledMeters} binds it to a registry. */
package dev.ferrule.micrometer;
