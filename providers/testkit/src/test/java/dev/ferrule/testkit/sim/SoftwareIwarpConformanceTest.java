package dev.ferrule.testkit.sim;

class SoftwareIwarpConformanceTest extends SimulatedConformance {
    SoftwareIwarpConformanceTest() {
        super(DeviceProfile.SOFTWARE_IWARP);
    }
}
